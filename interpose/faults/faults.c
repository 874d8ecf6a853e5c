#include "interpose/faults/faults.h"

#include <stdatomic.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/base/turn.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/assertions.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/kernel_log.h"
#include "interpose/faults/objects.h"
#include "interpose/faults/reporter.h"
#include "interpose/graphs/suspects.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/modules/images.h"
#include "interpose/modules/kernels.h"
#include "interpose/replay/launch_data.h"
#include "interpose/shared/fault_record.h"
#include "interpose/timeline/poller.h"
#include "interpose/timeline/progress.h"

static struct turn reporting;
static atomic_bool happened;

bool faults_happened(void)
{
    return happened;
}

/* Memory that the CPU can read and the job has not given to CUDA. */
static bool is_pageable(uint64_t address) REQUIRES(main_lock)
{
    char byte;
    return !foreign_find(address) && !heap_find(job_heap, address, &(struct heap_buffer){0}) &&
           loader_peek(&byte, address, 1);
}

/* With no address to go by, a host pointer among the arguments is the best lead, and only we can tell
 * one. */
static void look_for_host_pointer(struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock)
{
    const struct journal_kernel *kernel =
        launch->kind == LAUNCH_KERNEL ? journal_record(SECTION_KERNELS, launch->what) : NULL;
    const struct journal_parameter *layout = kernel ? journal_record(SECTION_LAYOUTS, kernel->layout) : NULL;
    const char *bytes = launches_bytes(launch);
    for (uint32_t i = 0;
         layout && bytes && i < kernel->parameter_count && !(evidence->flags & EVIDENCE_HOST_MEMORY); i++) {
        uint64_t word = 0;
        if (layout[i].size == sizeof word && layout[i].offset + sizeof word <= launch->size)
            memcpy(&word, bytes + layout[i].offset, sizeof word);
        if (word && is_pageable(word)) {
            evidence->address = word;
            evidence->flags |= EVIDENCE_HOST_MEMORY;
        }
    }
}

static void keep_current(struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock)
{
    suspects_keep_launch(evidence, launch);
    if (!evidence->source && evidence->result == CUDA_ERROR_ILLEGAL_ADDRESS && !evidence->warp_error)
        look_for_host_pointer(evidence, launch);
}

static void locate(struct journal_evidence *evidence) EXCLUDES(main_lock)
{
    uint64_t noticed = fault_record_noticed() ? fault_record_noticed() : time_steady();
    if (settings()->evidence & EVIDENCE_RECORD)
        fault_record_read(evidence);
    if (!evidence->source && !evidence->warp_error && (settings()->evidence & EVIDENCE_KERNEL_LOG) &&
        (evidence->result == CUDA_ERROR_ILLEGAL_ADDRESS || !evidence->result))
        kernel_log_read(evidence);
    lock_take(&main_lock);
    if (poller_runs() && !polls_saw_the_stop(noticed, evidence->source && !evidence->warp_error))
        evidence->flags |= EVIDENCE_UNPOLLED;
    lock_drop(&main_lock);
}

static void write_down(struct journal_evidence draft, const char *call) EXCLUDES(main_lock)
{
    struct heap_buffer near;
    lock_take(&main_lock);
    progress_survey();
    const struct kernel *at_pc = draft.pc ? kernels_at(draft.pc, &draft.pc_offset) : NULL;
    draft.pc_kernel = at_pc ? at_pc->id : 0;
    draft.call = journal_string(call);
    if (draft.source && heap_find(job_heap, draft.address, &near))
        draft.buffer = near.newest;
    else if (draft.source && is_pageable(draft.address))
        draft.flags |= EVIDENCE_HOST_MEMORY;
    struct journal_evidence *evidence = evidence_begin(0, draft);
    if (evidence) {
        launches_each_current(evidence, CURRENT_BEGUN, keep_current);
        evidence_commit();
    }
    journal->state = JOURNAL_FAULTED;
    lock_drop(&main_lock);
    if (at_pc)
        images_keep(at_pc->image);
    launch_data_save();
    assertions_save();
    reporter_show(REPORTER_FINAL);
    file_seal(journal, false);
}

static void report_once(CUresult result, const char *call, uint32_t site) EXCLUDES(main_lock)
{
    if (!turn_begin(&reporting, REPORTER_LONGEST))
        return;
    if (!atomic_exchange(&happened, true)) {
        struct journal_evidence draft = {.kind = EVIDENCE_FAULT, .result = (int32_t)result, .site = site};
        locate(&draft);
        for (struct context *context = contexts_all(); context; context = context->next)
            damage_collect(context, false);
        write_down(draft, call);
    }
    turn_end(&reporting);
}

/* The GIL is taken back only after the turn, for which its next holder may be waiting. */
void faults_report(CUresult result, const char *call, uint32_t site)
{
    void *released = objects_release_gil(call);
    report_once(result, call, site);
    objects_retake_gil(released);
}

void faults_await_report(void)
{
    if (!turn_begin(&reporting, REPORTER_LONGEST))
        return;
    if (happened) /* the job may have cleared its folder since */
        file_seal(journal, false);
    turn_end(&reporting);
}

void faults_report_abort(void)
{
    char dump[PATH_MAX];
    if (!lock_is_obtainable(&main_lock) || happened)
        return;
    struct journal_evidence draft = {.kind = EVIDENCE_FAULT};
    locate(&draft);
    lock_take(&main_lock);
    bool core_armed = journal->core_armed;
    lock_drop(&main_lock);
    bool dumped = core_armed && file_sibling(".core", dump, sizeof dump) && access(dump, F_OK) == 0;
    if (!(draft.source || draft.warp_error || dumped))
        reporter_show(REPORTER_FINAL);
    else if (!atomic_exchange(&happened, true))
        write_down(draft, NULL);
}
