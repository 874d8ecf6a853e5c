#include "interpose/timeline/poller.h"

#include <time.h>

#include "interpose/base/thread.h"
#include "interpose/base/time.h"
#include "interpose/timeline/polls.h"

#define PERIOD (400 * MICROSECOND)
/* Waking it costs the job a system call, so it stays up through a short pause. */
#define LINGER (20 * MILLISECOND)

static struct looping_thread thread;
static void (*on_start)(void);
static bool asleep GUARDED_BY(main_lock);

static void *run(void *unused) EXCLUDES(main_lock)
{
    uint64_t placed = 0, last_busy = 0;
    if (on_start)
        on_start();
    while (thread.running) {
        uint64_t now = time_steady();
        lock_take(&main_lock);
        struct poll poll = polls_take(POLL_UNLESS_MOVING);
        if (poll.pending || poll.placed != placed)
            last_busy = now;
        placed = poll.placed;
        bool sleeps = asleep = now - last_busy > LINGER;
        lock_drop(&main_lock);
        if (poll.fault)
            break;
        if (sleeps)
            sem_wait(&thread.wakeups);
        else
            nanosleep(&(struct timespec){.tv_nsec = PERIOD}, NULL);
    }
    return unused;
}

void poller_start(void (*prepare_thread)(void))
{
    on_start = prepare_thread;
    thread_start_looping(&thread, "cufence-poller", run);
}

void poller_stop(void)
{
    thread_stop_looping(&thread);
}

bool poller_runs(void)
{
    return thread.running;
}

void poller_wake(void)
{
    if (LIKELY(!asleep))
        return;
    asleep = false;
    sem_post(&thread.wakeups);
}
