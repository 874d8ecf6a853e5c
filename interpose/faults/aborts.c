#include "interpose/faults/aborts.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "interpose/faults/faults.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"

static struct sigaction previous;
static pid_t installed_in; /* a child inherits the handler */

static void on_abort(int number)
{
    int saved_errno = errno;
    if (getpid() == installed_in)
        faults_report_abort();
    sigaction(number, &previous, NULL);
    raise(number); /* delivered, to whoever was there before us, when this handler returns */
    errno = saved_errno;
}

static void install(void)
{
    installed_in = getpid();
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESTART}, &previous);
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
