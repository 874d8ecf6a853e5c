#include "interpose/faults/aborts.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/base/metadata.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/reporter.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"

/* Not counting the time that the command takes, which has a limit of its own. */
enum {
    MOST_SECONDS = 5
};

static struct sigaction ours, previous;
static pid_t installed_in; /* a child inherits the handler */

static _Thread_local struct attempt {
    sigjmp_buf way_out;
    int seconds;
} *volatile attempt;

/* Sends this thread SIGABRT each second. Older C libraries allocate in timer_create. */
static int start_timer(void)
{
    int timer = -1;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGABRT};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
    return timer;
}

/* The abort may have come from inside malloc, whose lock then stays held. The report allocates nothing, but
 * it can still end up behind a thread that does, so it is abandoned if it takes too long. */
static void report_within_limit(void)
{
    struct attempt current = {0};
    sigset_t ticks, before;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGABRT);
    pthread_sigmask(SIG_BLOCK, &ticks, &before);
    sigaction(SIGABRT, &ours, NULL); /* a later handler may have called us */
    const int timer = start_timer();
    if (!sigsetjmp(current.way_out, false)) {
        attempt = &current;
        metadata_avoid_malloc = true;
        pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
        faults_report_abort();
    }
    syscall(SYS_timer_delete, timer);
    metadata_avoid_malloc = false;
    attempt = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void on_abort(int number, siginfo_t *signal, void *context)
{
    (void)context;
    if (attempt) {
        if (signal->si_code != SI_TIMER || (!reporter_runs_command() && ++attempt->seconds >= MOST_SECONDS))
            siglongjmp(attempt->way_out, 1);
        return;
    }
    int saved_errno = errno;
    if (getpid() == installed_in)
        report_within_limit();
    sigaction(number, &previous, NULL);
    raise(number); /* delivered, to whoever was there before us, when this handler returns */
    errno = saved_errno;
}

static void install(void)
{
    installed_in = getpid();
    ours = (struct sigaction){.sa_sigaction = on_abort, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigaction(SIGABRT, &ours, &previous);
}

void aborts_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

/* Never set CU_COREDUMP_SKIP_ABORT: with it, the job runs on as if nothing had happened (driver 580). Without
 * skipping the constant banks the file comes out cut. */
void aborts_arm_core_dumps(void)
{
    char path[PATH_MAX];
    bool on = true;
    int flags = CU_COREDUMP_SKIP_NONRELOCATED_ELF_IMAGES | CU_COREDUMP_SKIP_GLOBAL_MEMORY |
                CU_COREDUMP_SKIP_SHARED_MEMORY | CU_COREDUMP_SKIP_LOCAL_MEMORY |
                CU_COREDUMP_SKIP_CONSTBANK_MEMORY;
    bool armed = file_sibling(".core", path, sizeof path) &&
                 driver.cuCoredumpSetAttributeGlobal(CU_COREDUMP_FILE, path, &(size_t){strlen(path) + 1}) ==
                     CUDA_SUCCESS &&
                 driver.cuCoredumpSetAttributeGlobal(CU_COREDUMP_GENERATION_FLAGS, &flags,
                                                     &(size_t){sizeof flags}) == CUDA_SUCCESS &&
                 driver.cuCoredumpSetAttributeGlobal(CU_COREDUMP_ENABLE_ON_EXCEPTION, &on,
                                                     &(size_t){sizeof on}) == CUDA_SUCCESS;
    lock_take(&main_lock);
    journal->core_armed = armed;
    lock_drop(&main_lock);
    if (armed)
        aborts_watch();
    else
        journal_note_unlocked("GPU core dumps could not be armed.");
}
