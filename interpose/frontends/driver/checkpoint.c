/* The two functions that a job calls on purpose. The pytest plugin and the notebook kernel use them to tie a
 * finding to the test or cell that caused it. */
#include "interpose/base/lock.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/faults.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

/* Waits for every context and checks every redzone. Returns a number that changes when the journal has new
 * evidence, repeats included; or -1 once a fault has cost the process its GPU. Never starts CUDA. */
SHIM_EXPORT int64_t cufence_checkpoint(void);
/* Where `cufence report` can read this process's journal; NULL before CUDA is used. */
SHIM_EXPORT const char *cufence_journal(void);

static bool is_at_work(void)
{
    return lifecycle_started() && !lifecycle_in_forked_child();
}

static void settle(struct context *context)
{
    CUresult result = waits_for_context(context);
    if (driver_error_is_sticky(result))
        faults_report(result, NULL, 0);
    if (result != CUDA_SUCCESS)
        return;
    heap_sweep_all(context);
    damage_collect(context, true);
}

/* Counts the occurrences. The caller shows them, so we need not. */
static int64_t hand_over(void)
{
    int64_t count = 0;
    lock_take();
    for (uint32_t id = 1; id <= evidence_count(); id++) {
        struct journal_evidence *evidence = evidence_at(id);
        if (evidence->flags & (EVIDENCE_HELD | EVIDENCE_DISMISSED))
            continue;
        count += (int64_t)evidence->count;
        if (evidence->kind == EVIDENCE_DAMAGE && !(evidence->flags & EVIDENCE_SHOWING))
            evidence->flags |= EVIDENCE_SHOWN;
    }
    lock_drop();
    return count;
}

int64_t cufence_checkpoint(void)
{
    if (!is_at_work())
        return 0;
    struct shim_call outer = shim_call;
    shim_call = (struct shim_call){"cufence_checkpoint", &driver};
    for (struct context *context = contexts_all(); context && !faults_happened(); context = context->next)
        settle(context);
    if (faults_happened())
        faults_report(CUDA_SUCCESS, NULL, 0); /* only waits for the thread that is reporting it */
    shim_call = outer;
    return faults_happened() ? -1 : hand_over();
}

const char *cufence_journal(void)
{
    return is_at_work() ? file_path() : NULL;
}
