#include "interpose/lifecycle/lifecycle.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/base/time.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/aborts.h"
#include "interpose/faults/calls.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/leaks.h"
#include "interpose/faults/reporter.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/quarantine.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/background.h"
#include "interpose/lifecycle/frameworks.h"
#include "interpose/modules/images.h"
#include "interpose/modules/kernels.h"
#include "interpose/redzones/scanner.h"
#include "interpose/stacks/native.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

/* At the end we wait for the job's last work, but not for a kernel that is meant to run for ever. */
#define LAST_WAIT (3 * SECOND)

static atomic_bool driver_ready, started, finished, forked;

bool lifecycle_started(void)
{
    return started;
}

bool lifecycle_in_forked_child(void)
{
    return forked;
}

void lifecycle_synchronized(struct context *context)
{
    if (finished || faults_happened())
        return;
    background_reconsider(false);
    heap_sweep(context);
    traps_spring(0);
    lifecycle_collect(context);
}

void lifecycle_collect(struct context *context)
{
    if (!finished && !faults_happened() && damage_collect(context, true))
        reporter_show(REPORTER_ROUTINE);
}

/* A fault that the job has not yet met is reported here. */
static void last_scan(struct context *context)
{
    CUresult fault = CUDA_SUCCESS;
    struct deadline deadline = time_deadline(LAST_WAIT);
    for (bool pending = true; pending && !faults_happened();
         pending = pending && !fault && time_pause(&deadline)) {
        lock_take();
        pending = marks_pending(context);
        lock_drop();
        fault = waits_poll(context);
    }
    if (fault)
        faults_report(fault, NULL, 0);
    if (faults_happened())
        return;
    heap_sweep_all(context);
    damage_collect(context, true);
}

void lifecycle_context_before(struct context *context)
{
    if (!finished) {
        last_scan(context);
        reporter_show(REPORTER_ROUTINE);
    }
    contexts_close(context);
}

void lifecycle_context_after(struct context *context, bool gone, uint32_t site)
{
    if (!gone) {
        contexts_reopen(context);
        return;
    }
    contexts_forget(context, site);
    streams_forget_context(context);
    if (finished)
        return;
    leaks_record(context);
    heap_forget_context(context);
    foreign_forget_context(context->id);
    scanner_forget(context);
    images_forget_context(context->handle);
    kernels_forget_handles();
}

static void finish_journal(int status)
{
    frameworks_note();
    leaks_record(NULL);
    background_reconsider(status == 0);
    lock_take();
    marks_survey();
    if (status == 0)
        calls_job_succeeded();
    journal->exit_status = status;
    journal->state = JOURNAL_EXITED;
    lock_drop();
    reporter_show(REPORTER_FINAL);
    lock_take();
    bool clean = !evidence_stands() && (status == 0 || !marks_survey().pending);
    lock_drop();
    file_seal(journal, clean);
    file_prune(journal);
}

/* Registered after the runtime's own handler, so it runs while the contexts are still there. */
static void finish(int status, void *unused)
{
    (void)unused;
    if (forked || shim_call.name)
        return;
    shim_call = (struct shim_call){"exit", &driver};
    background_stop();
    for (struct context *context = contexts_all(); context; context = context->next)
        last_scan(context);
    if (faults_happened())
        faults_report(CUDA_SUCCESS, NULL, 0); /* only waits for the thread that is reporting it */
    else
        finish_journal(status & 0xff);
    finished = true;
    shim_call.name = NULL;
    /* glibc goes on with the remaining handlers, and ends with the status given last. */
    if ((status & 0xff) == 0 && reporter_showed_error() && settings()->exitcode)
        exit((int)settings()->exitcode);
}

static const char *python_trouble;

static void start(void)
{
    int version = 0;
    driver.cuDriverGetVersion(&version);
    if (!journal_open((uint32_t)version))
        return;
    devices_start();
    sites_start();
    reporter_start();
    frameworks_note();
    if (python_trouble)
        journal_note_unlocked(python_trouble);
    if (!(settings()->evidence & EVIDENCE_MARKS))
        journal->marks_missing = true;
    traps_on_armed = background_wake;
    calls_on_held = aborts_watch;
    if (getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION"))
        aborts_watch();
    on_exit(finish, NULL);
    started = true;
    background_start();
}

bool lifecycle_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!started && driver_ready)
        pthread_once(&once, start);
    return started;
}

static void in_child(void)
{
    forked = true;
}

static void before_fork(void)
{
    if (!forked)
        native_before_fork();
}

static void in_parent(void)
{
    if (!forked)
        native_after_fork_in_parent();
}

/* This calls the loader, so a second thread, which may be in a constructor and hold the loader's lock, waits
 * only so long. */
void lifecycle_driver_ready(void)
{
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    if (driver_ready)
        return;
    if (atomic_flag_test_and_set(&claimed)) {
        for (struct deadline deadline = time_deadline(SECOND); !driver_ready && time_pause(&deadline);)
            continue;
        return;
    }
    native_start();
    python_trouble = python_start();
    settings();
    pthread_atfork(before_fork, in_parent, in_child);
    driver_ready = true;
    if (settings()->core == CORE_ON && lifecycle_start())
        aborts_arm_core_dumps();
}
