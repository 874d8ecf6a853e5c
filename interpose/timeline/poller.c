#include "interpose/timeline/poller.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "interpose/base/thread.h"
#include "interpose/base/time.h"
#include "interpose/timeline/polls.h"

#define PERIOD (400 * MICROSECOND)
/* Waking it costs the job a system call, so it stays up through a short pause. */
#define LINGER (20 * MILLISECOND)

static pthread_t thread;
static void (*on_start)(void);
static sem_t wakeups;
static atomic_bool running;
static bool asleep GUARDED_BY(main_lock);

static void *run(void *unused) EXCLUDES(main_lock)
{
    uint64_t placed = 0, last_busy = 0;
    if (on_start)
        on_start();
    while (running) {
        uint64_t now = time_steady();
        lock_take(&main_lock);
        struct poll poll = polls_take();
        if (poll.pending || poll.placed != placed)
            last_busy = now;
        placed = poll.placed;
        bool sleeps = asleep = now - last_busy > LINGER;
        lock_drop(&main_lock);
        if (poll.fault)
            break;
        if (sleeps)
            sem_wait(&wakeups);
        else
            nanosleep(&(struct timespec){.tv_nsec = PERIOD}, NULL);
    }
    return unused;
}

void poller_start(void (*prepare_thread)(void))
{
    on_start = prepare_thread;
    sem_init(&wakeups, 0, 0);
    running = true;
    if (!thread_start(&thread, "cufence-poller", run))
        running = false;
}

void poller_stop(void)
{
    if (!atomic_exchange(&running, false) || pthread_equal(thread, pthread_self()))
        return;
    sem_post(&wakeups);
    pthread_join(thread, NULL);
}

bool poller_runs(void)
{
    return running;
}

void poller_wake(void)
{
    if (!asleep)
        return;
    asleep = false;
    sem_post(&wakeups);
}
