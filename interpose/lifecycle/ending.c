#include "interpose/lifecycle/ending.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/calls.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/leaks.h"
#include "interpose/faults/reporter.h"
#include "interpose/faults/watchdog.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/background.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/modules/images.h"
#include "interpose/modules/kernels.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/poller.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

/* At the end we wait for the job's last work, but not for a kernel that is meant to run for ever. */
#define LAST_WAIT (3 * SECOND)

static atomic_bool exiting, finished;

bool ending_has_begun(void)
{
    return exiting;
}

bool ending_is_over(void)
{
    return finished;
}

/* A fault that the job has not yet met is reported here. */
static void last_scan(struct context *context)
{
    CUresult fault = CUDA_SUCCESS;
    struct deadline deadline = time_deadline(LAST_WAIT);
    for (bool pending = true; pending && !faults_happened();
         pending = pending && !fault && time_pause(&deadline)) {
        pending = progress_is_unfinished(context);
        fault = waits_poll(context);
    }
    if (fault)
        faults_report(fault, NULL, 0);
    if (faults_happened())
        return;
    heap_sweep_all(job_heap, context);
    damage_collect(context, true);
    damage_scan_foreign(context);
}

/* Once its own exit handler has run, the driver refuses every call. */
static bool driver_is_alive(void)
{
    return driver.cuCtxGetCurrent(&(CUcontext){NULL}) != CUDA_ERROR_DEINITIALIZED;
}

/* Of every context, the first time and whenever the job has launched since. */
static void scan_at_exit(void)
{
    static uint64_t scanned GUARDED_BY(main_lock) = UINT64_MAX;
    lock_take(&main_lock);
    bool due = scanned != journal->launches;
    scanned = journal->launches;
    lock_drop(&main_lock);
    if (due && driver_is_alive())
        for (struct context *context = contexts_all(); context; context = context->next)
            last_scan(context);
}

void ending_before_context(struct context *context)
{
    if (!finished) {
        if (exiting)
            scan_at_exit();
        else
            last_scan(context);
        reporter_show(REPORTER_ROUTINE);
    }
    contexts_close(context);
}

void ending_after_context(struct context *context, bool gone, uint32_t site)
{
    if (!gone) {
        contexts_reopen(context);
        return;
    }
    contexts_forget(context, site);
    streams_forget_context(context);
    if (exiting) { /* its buffers stay, since destructors that are yet to run may free them */
        calls_ignore_refusals();
        return;
    }
    leaks_record(context);
    heap_forget_context(job_heap, context);
    foreign_forget_context(context->id);
    scanner_forget(context);
    images_forget_context(context->handle);
    kernels_forget_handles();
}

static void record_exit(int status)
{
    watchdog_reconsider(status == 0);
    lock_take(&main_lock);
    progress_survey();
    if (status == 0)
        calls_job_succeeded();
    journal->exit_status = status;
    journal->state = JOURNAL_EXITED;
    lock_drop(&main_lock);
}

/* `cufence hunt` reads a journal with saved inputs or poisoned sites, even if it has no finding. */
static void seal(int status)
{
    lock_take(&main_lock);
    bool clean = !evidence_stands() && !*settings()->capture && settings()->fill != FILL_NAN &&
                 (status == 0 || !progress_survey().pending);
    lock_drop(&main_lock);
    file_seal(journal, clean);
    file_prune(journal);
}

/* Each stage reports all that it knows, since a later handler may crash or call _exit. */
static bool take_stock(int status, bool last)
{
    if (!lifecycle_started() || lifecycle_in_forked_child() || shim_call.name || finished)
        return false;
    shim_call = (struct shim_call){.name = "exit", .via = &driver};
    bool first = !atomic_exchange(&exiting, true);
    background_stop();
    scan_at_exit();
    poller_stop();
    if (faults_happened()) {
        faults_await_report();
    } else {
        if (first) { /* later, the frameworks' own destructors may have run */
            frameworks_note_pools();
            frameworks_at_exit();
        }
        record_exit(status);
        if (last)
            leaks_record(NULL);
        reporter_show(REPORTER_FINAL);
        if (last)
            seal(status);
    }
    finished = last;
    shim_call.name = NULL;
    return true;
}

static void before_teardown(int status, void *unused)
{
    (void)unused;
    take_stock(status & 0xff, false);
}

void ending_precede_teardown(void)
{
    on_exit(before_teardown, NULL);
}

static void after_destructors(int status, void *unused)
{
    (void)unused;
    /* glibc goes on with the remaining handlers, and ends with the status given last. */
    if (take_stock(status & 0xff, true) && (status & 0xff) == 0 && reporter_showed_error() &&
        settings()->exitcode)
        exit((int)settings()->exitcode);
}

/* A handler that is registered this early runs after the destructors of the program and of every library. */
__attribute__((constructor)) static void follow_destructors(void)
{
    on_exit(after_destructors, NULL);
}
