#include "interpose/frontends/pytorch/bookkeeper.h"

#include <stdlib.h>

#include "interpose/base/thread.h"
#include "interpose/base/time.h"
#include "interpose/base/turn.h"
#include "interpose/lifecycle/lifecycle.h"

#define LONGEST_WAIT (10 * SECOND)

static struct looping_thread thread;
static void (*on_wake)(void);
/* The bookkeeper has this while it works, and another thread to keep it out. */
static struct turn working;
static _Thread_local bool keeps_out;

static void *run(void *unused) BLOCKS
{
    pthread_detach(pthread_self());
    while (thread.running) {
        sem_wait(&thread.wakeups);
        if (!turn_begin(&working, LONGEST_WAIT))
            continue;
        if (thread.running)
            on_wake();
        turn_end(&working);
    }
    return unused;
}

static void keep_out(void) BLOCKS
{
    keeps_out = !lifecycle_in_forked_child() && turn_begin(&working, LONGEST_WAIT);
}

static void let_in(void)
{
    if (keeps_out)
        turn_end(&working);
}

/* It is not joined, since it may be waiting for a lock of the allocator's that the exiting thread holds. */
static void stop(void) BLOCKS
{
    thread.running = false;
    sem_post(&thread.wakeups);
    keep_out();
    let_in();
}

void bookkeeper_start(void (*work)(void))
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&tried))
        return;
    on_wake = work;
    if (pthread_atfork(keep_out, let_in, NULL) == 0 && atexit(stop) == 0)
        thread_start_looping(&thread, "cufence-books", run);
}

OFF_PATH void bookkeeper_wake(void)
{
    if (thread.running)
        sem_post(&thread.wakeups);
}
