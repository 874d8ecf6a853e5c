#include "tools/job/deadline.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 1000
};

double deadline_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool is_interrupted(const sigset_t *interrupts)
{
    sigset_t pending;
    return interrupts && sigpending(&pending) == 0 && sigandset(&pending, &pending, interrupts) == 0 &&
           !sigisemptyset(&pending);
}

bool deadline_reap(pid_t child, double seconds, const sigset_t *interrupts, int *status)
{
    for (double deadline = deadline_now() + seconds; waitpid(child, status, WNOHANG) == 0;
         usleep(POLL_MICROSECONDS))
        if (deadline_now() > deadline || is_interrupted(interrupts))
            return false;
    return true;
}
