/* The lock is taken several times for each kernel of the job, nearly always by one thread. A mutex would cost
 * two atomic operations each time; here dropping it is a plain store. That store can cross with a thread on
 * its way to sleep, which is then not woken, so each sleep has a time limit. */
#include "interpose/base/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "interpose/base/time.h"

enum {
    SPINS = 200
};
#define LONGEST_SLEEP (200 * MICROSECOND)

static atomic_int held;
static atomic_bool slept_on;

static bool try_to_take(void)
{
    return !atomic_exchange_explicit(&held, true, memory_order_acquire);
}

__attribute__((cold, noinline)) static void futex(int operation, const struct timespec *limit)
{
    int saved_errno = errno;
    syscall(SYS_futex, &held, operation, 1, limit, NULL, 0);
    errno = saved_errno;
}

__attribute__((cold, noinline)) static void wait_and_take(void)
{
    for (;;) {
        for (int spin = 0; spin < SPINS; spin++) {
            if (!atomic_load_explicit(&held, memory_order_relaxed) && try_to_take())
                return;
            __builtin_ia32_pause();
        }
        slept_on = true;
        futex(FUTEX_WAIT_PRIVATE, &(struct timespec){.tv_nsec = LONGEST_SLEEP});
        slept_on = true; /* one thread is woken at a time, and there may be others */
    }
}

void lock_take(void)
{
    if (!try_to_take())
        wait_and_take();
}

void lock_drop(void)
{
    atomic_store_explicit(&held, false, memory_order_release);
    if (atomic_load_explicit(&slept_on, memory_order_relaxed) && atomic_exchange(&slept_on, false))
        futex(FUTEX_WAKE_PRIVATE, NULL);
}

bool lock_is_obtainable(void)
{
    for (struct deadline deadline = time_deadline(SECOND); !try_to_take();)
        if (!time_pause(&deadline))
            return false;
    lock_drop();
    return true;
}
