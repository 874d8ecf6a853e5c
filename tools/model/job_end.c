#include "tools/model/job_end.h"

#include <string.h>
#include <sys/wait.h>

enum {
    SHELL_SIGNAL_BASE = 128
};

/* The standard signals that can end a process. sigabbrev_np needs glibc 2.32, and releases run on 2.17. */
#define NAMED(signal) [signal] = #signal
static const char *const fatal_names[NSIG] = {
    NAMED(SIGHUP),    NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP), NAMED(SIGABRT),
    NAMED(SIGBUS),    NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),   NAMED(SIGSEGV), NAMED(SIGUSR2),
    NAMED(SIGPIPE),   NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGSTKFLT), NAMED(SIGXCPU), NAMED(SIGXFSZ),
    NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGIO),   NAMED(SIGPWR),    NAMED(SIGSYS),
};

static const char *signal_text(struct arena *arena, int number)
{
    const char *name = fatal_names[number]  ? fatal_names[number]
                       : number >= SIGRTMIN ? arena_printf(arena, "SIGRTMIN+%d", number - SIGRTMIN)
                                            : arena_printf(arena, "signal %d", number);
    return arena_printf(arena, "%s (%s)", name, strsignal(number));
}

bool job_end_is_success(const struct job_end *job)
{
    return job && job->status == 0;
}

int job_end_signal(const struct job_end *job)
{
    if (WIFSIGNALED(job->status))
        return WTERMSIG(job->status);
    int number = WEXITSTATUS(job->status) - SHELL_SIGNAL_BASE;
    return number > 0 && number < NSIG && (fatal_names[number] || number >= SIGRTMIN) ? number : 0;
}

const char *job_end_text(struct arena *arena, const struct job_end *job)
{
    int number = job_end_signal(job);
    if (WIFSIGNALED(job->status))
        return arena_printf(arena, "died of %s%s%s", signal_text(arena, number),
                            sigismember(&job->passed_on, number) == 1 ? ", which was sent to cufence run"
                                                                      : "",
                            WCOREDUMP(job->status) ? ", and dumped core" : "");
    /* A program may choose such a status itself, so the signal is not stated as a fact. */
    if (number)
        return arena_printf(arena, "exited with status %d, which is how a shell reports %s",
                            WEXITSTATUS(job->status), signal_text(arena, number));
    return arena_printf(arena, "exited with status %d", WEXITSTATUS(job->status));
}
