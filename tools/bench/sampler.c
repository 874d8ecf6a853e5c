/* The profiler of worker.py: at even intervals, notes where the thread that started it is, and the words at
 * the top of its stack. It does not unwind: from a signal handler, that can crash in the middle of a
 * function. */
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "interpose/base/arch/arch.h"

#define EXPORT __attribute__((visibility("default")))

enum {
    WORDS = 32,
    NANOSECONDS_APART = 250000
};

/* `storage` has space for `most` samples of WORDS words. Returns 0, or -1 with errno set. */
EXPORT int sampler_start(void **storage, size_t most);
/* Returns how many were taken. */
EXPORT size_t sampler_stop(void);

static void **samples;
static volatile size_t taken, most_taken;
static timer_t timer;

static void take(int number, siginfo_t *about, void *interrupted)
{
    const greg_t *registers = ((const ucontext_t *)interrupted)->uc_mcontext.gregs;
    (void)number, (void)about;
    if (taken == most_taken)
        return;
    void **sample = samples + WORDS * taken++;
    sample[0] = (void *)registers[ARCH_SIGNAL_PC];
    memcpy(sample + 1, (const void *)registers[ARCH_SIGNAL_STACK_POINTER], (WORDS - 1) * sizeof *sample);
}

int sampler_start(void **storage, size_t most)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    struct timespec apart = {.tv_nsec = NANOSECONDS_APART};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    taken = 0;
    samples = storage;
    most_taken = most;
    if (sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = take, .sa_flags = SA_RESTART | SA_SIGINFO},
                  NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        return -1;
    return timer_settime(timer, 0, &(struct itimerspec){apart, apart}, NULL);
}

size_t sampler_stop(void)
{
    timer_delete(timer);
    return taken;
}
