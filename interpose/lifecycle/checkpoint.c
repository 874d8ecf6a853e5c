#include "interpose/lifecycle/checkpoint.h"

#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/watchdog.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/lifecycle/ending.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/waits.h"

OFTEN void checkpoint_after_wait(struct context *context)
{
    if (ending_is_over() || faults_happened())
        return;
    watchdog_reconsider(false);
    heap_sweep(job_heap, context);
    heap_unmap_quarantined(job_heap, 0);
    heap_release_freed(job_heap, context, POOL_STREAM_ORDERED);
    checkpoint_report(context);
}

void checkpoint_report(struct context *context)
{
    if (!ending_is_over() && !faults_happened())
        damage_report(context);
}

static bool is_at_work(void)
{
    return lifecycle_started() && !lifecycle_in_forked_child();
}

static void wait_and_scan(struct context *context)
{
    CUresult result = waits_for_context(context);
    if (driver_error_is_sticky(result))
        faults_report(result, NULL, 0);
    if (result != CUDA_SUCCESS)
        return;
    heap_sweep_all(job_heap, context);
    damage_collect(context, true);
    damage_scan_foreign(context);
}

/* Counts the occurrences. The caller shows them, so we need not. */
static int64_t count_for_caller(void)
{
    int64_t count = 0;
    lock_take(&main_lock);
    for (uint32_t id = 1; id <= evidence_count(); id++) {
        struct journal_evidence *evidence = evidence_at(id);
        if (evidence->flags & (EVIDENCE_HELD | EVIDENCE_DISMISSED))
            continue;
        count += (int64_t)evidence->count;
        if (evidence->kind == EVIDENCE_DAMAGE && !(evidence->flags & EVIDENCE_SHOWING))
            evidence->flags |= EVIDENCE_SHOWN;
    }
    lock_drop(&main_lock);
    return count;
}

int64_t cufence_checkpoint(void)
{
    if (!is_at_work())
        return 0;
    struct shim_call outer = shim_call;
    shim_call = (struct shim_call){.name = "cufence_checkpoint", .via = &driver};
    for (struct context *context = contexts_all(); context && !faults_happened(); context = context->next)
        wait_and_scan(context);
    if (faults_happened())
        faults_await_report();
    shim_call = outer;
    return faults_happened() ? -1 : count_for_caller();
}

const char *cufence_journal(void)
{
    return is_at_work() ? file_path() : NULL;
}
