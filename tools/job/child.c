#include "tools/job/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/text/text.h"

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
    KILLED = 128
};

/* Whether to pass a signal on. The terminal signals the whole process group, so the job has those already,
 * except that a hang-up goes to the session leader alone. What the job sends is not sent back. */
static bool is_for_job(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM ||
               ((signal->si_signo == SIGHUP || signal->si_signo == SIGCONT) && getsid(0) == getpid());
    return signal->si_signo != SIGCHLD && signal->si_pid != child;
}

static _Noreturn void become_job(char **argv, const sigset_t *mask, const struct sigaction *on_child,
                                 pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    if (getppid() != parent)
        _exit(KILLED + SIGKILL);
    sigaction(SIGCHLD, on_child, NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    text_complain("cannot run %s: %s", argv[0], strerror(error));
    _exit(error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

struct job_end child_run(char **argv)
{
    sigset_t watched, before;
    struct sigaction on_child;
    sigfillset(&watched);
    sigdelset(&watched, SIGTSTP); /* a shell must see us stop with the job */
    sigdelset(&watched, SIGTTIN);
    sigdelset(&watched, SIGTTOU);
    /* An ignored SIGCHLD would discard the child's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    sigprocmask(SIG_BLOCK, &watched, &before);
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        become_job(argv, &before, &on_child, parent);
    struct job_end job = {.pid = child, .status = W_EXITCODE(CANNOT_EXECUTE, 0)};
    sigemptyset(&job.passed_on);
    if (child < 0)
        text_complain("cannot run %s: %s", argv[0], strerror(errno));
    while (child > 0 && waitpid(child, &job.status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&watched, &signal) > 0 && is_for_job(&signal, child)) {
            kill(child, signal.si_signo);
            sigaddset(&job.passed_on, signal.si_signo);
        }
    }
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return job;
}

int child_end_alike(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, WTERMSIG(wait_status));
    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* this process's core file would overwrite the job's */
    signal(WTERMSIG(wait_status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(WTERMSIG(wait_status));
    return KILLED + WTERMSIG(wait_status);
}

void child_isolate(int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    unsetenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
    unsetenv("CUDA_DEVICE_WAITS_ON_EXCEPTION");
}
