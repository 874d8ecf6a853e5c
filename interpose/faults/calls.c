#include "interpose/faults/calls.h"

#include "interpose/base/lock.h"
#include "interpose/faults/aborts.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/reporter.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/replay/launch_data.h"

atomic_bool calls_held;
static atomic_bool ignoring_refusals;

void calls_ignore_refusals(void)
{
    ignoring_refusals = true;
}

static bool may_be_probe(const struct journal_evidence *evidence)
{
    return (evidence->flags & EVIDENCE_FROM_VENDOR) ||
           (evidence->kind == EVIDENCE_REFUSED && evidence->refusal <= REFUSAL_NO_IMAGE);
}

void calls_record(struct journal_evidence draft, const char *call, const struct site *site,
                  const struct journal_launch *launch, const void *bytes)
{
    if (draft.kind == EVIDENCE_REFUSED && (ignoring_refusals || draft.result == CUDA_ERROR_DEINITIALIZED))
        return;
    draft.site = site->id;
    if (site->in_vendor_library && draft.kind != EVIDENCE_BAD_COPY)
        draft.flags |= EVIDENCE_FROM_VENDOR;
    bool held = may_be_probe(&draft);
    draft.flags |= held ? EVIDENCE_HELD : 0;
    uint64_t key = hash_mix(hash_mix(site->key, draft.buffer.site),
                            (uint64_t)draft.refusal << 32 | (launch ? launch->what : 0));
    lock_take(&main_lock);
    draft.call = journal_string(call);
    struct journal_evidence *evidence = evidence_begin(key, draft);
    if (evidence && launch)
        launches_keep(evidence, *launch, bytes);
    if (evidence)
        evidence_commit();
    if (held)
        calls_held = true;
    lock_drop(&main_lock);
    if (held)
        aborts_watch();
    else if (evidence)
        reporter_show(REPORTER_ROUTINE);
}

void calls_keep_saved(const struct journal_launch *launch, const void *bytes)
{
    lock_take(&main_lock);
    struct journal_evidence *evidence = evidence_begin(
        launch->what, (struct journal_evidence){.kind = EVIDENCE_SAVED_INPUTS, .flags = EVIDENCE_DISMISSED});
    if (evidence) {
        launches_keep(evidence, *launch, bytes);
        evidence_commit();
    }
    lock_drop(&main_lock);
    launch_data_save();
}

static void dismiss_held(bool (*was_probe)(const struct journal_evidence *, const struct journal_launch *),
                         const struct journal_launch *launch) REQUIRES(main_lock)
{
    bool left = false;
    for (uint32_t id = 1; id <= evidence_count(); id++) {
        struct journal_evidence *evidence = evidence_at(id);
        if ((evidence->flags & (EVIDENCE_HELD | EVIDENCE_DISMISSED)) != EVIDENCE_HELD)
            continue;
        if (was_probe(evidence, launch))
            evidence->flags |= EVIDENCE_DISMISSED;
        else
            left = true;
    }
    calls_held = left;
}

static bool from_vendor(const struct journal_evidence *evidence, const struct journal_launch *launch)
{
    (void)launch;
    return evidence->flags & EVIDENCE_FROM_VENDOR;
}

static bool tried_again(const struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock)
{
    const struct journal_launch *refused = journal_record(SECTION_KEPT, evidence->kept);
    return from_vendor(evidence, launch) ||
           (refused && refused->kind == LAUNCH_KERNEL && refused->what == launch->what) ||
           (sites_place(evidence->site) && sites_place(evidence->site) == sites_place(launch->site));
}

static bool first_choice_of_image(const struct journal_evidence *evidence,
                                  const struct journal_launch *launch) REQUIRES(main_lock)
{
    (void)launch;
    return evidence->refusal == REFUSAL_NO_IMAGE && !evidence->kept &&
           evidence->launches == journal->launches;
}

OFF_PATH void calls_launched(const struct journal_launch *launch)
{
    dismiss_held(tried_again, launch);
}

void calls_loaded(void)
{
    dismiss_held(first_choice_of_image, NULL);
}

void calls_job_succeeded(void)
{
    dismiss_held(from_vendor, NULL);
}
