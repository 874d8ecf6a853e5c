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
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

/* At the end we wait for the job's last work, but not for a kernel that is meant to run for ever. */
#define LAST_WAIT (3 * SECOND)

static atomic_bool finished;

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
}

void ending_before_context(struct context *context)
{
    if (!finished) {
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
    if (finished)
        return;
    leaks_record(context);
    heap_forget_context(job_heap, context);
    foreign_forget_context(context->id);
    scanner_forget(context);
    images_forget_context(context->handle);
    kernels_forget_handles();
}

static void finish_journal(int status)
{
    frameworks_note_pools();
    frameworks_at_exit();
    leaks_record(NULL);
    watchdog_reconsider(status == 0);
    lock_take(&main_lock);
    progress_survey();
    if (status == 0)
        calls_job_succeeded();
    journal->exit_status = status;
    journal->state = JOURNAL_EXITED;
    lock_drop(&main_lock);
    reporter_show(REPORTER_FINAL);
    lock_take(&main_lock);
    bool clean = !evidence_stands() && (status == 0 || !progress_survey().pending);
    lock_drop(&main_lock);
    file_seal(journal, clean);
    file_prune(journal);
}

void ending_at_exit(int status, void *unused)
{
    (void)unused;
    if (lifecycle_in_forked_child() || shim_call.name)
        return;
    shim_call = (struct shim_call){.name = "exit", .via = &driver};
    background_stop();
    for (struct context *context = contexts_all(); context; context = context->next)
        last_scan(context);
    if (faults_happened())
        faults_await_report();
    else
        finish_journal(status & 0xff);
    finished = true;
    shim_call.name = NULL;
    /* glibc goes on with the remaining handlers, and ends with the status given last. */
    if ((status & 0xff) == 0 && reporter_showed_error() && settings()->exitcode)
        exit((int)settings()->exitcode);
}
