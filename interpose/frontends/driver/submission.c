#include "interpose/frontends/driver/submission.h"

#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/faults/calls.h"
#include "interpose/frontends/paddle/system.h"
#include "interpose/graphs/origins.h"
#include "interpose/graphs/suspects.h"
#include "interpose/launches/launches.h"
#include "interpose/lifecycle/lifecycle.h"

enum {
    NEW_FOR_LAUNCHES = 4
};

HOT_PATH bool submission_open(struct submission *submission, CUstream handle, enum journal_launch_kind kind)
{
    submission->handle = handle;
    submission->state = call_stream(handle, &submission->stream);
    submission->record =
        (struct journal_launch){.kind = (uint16_t)kind, .selected_site = contexts_selected_site};
    submission->bytes = NULL;
    submission->progress.may_overlap = false;
    submission->pointers.count = 0;
    submission->pointers.stale = submission->pointers.unmap_pending = false;
    if (UNLIKELY(submission->state == STREAM_UNTRACKED))
        return false;
    CUcontext current = submission->stream->key.context;
    if (!current)
        driver.cuCtxGetCurrent(&current);
    const struct context *context = LIKELY(current == submission->stream->context->handle)
                                        ? submission->stream->context
                                        : contexts_find(current);
    submission->site = sites_here();
    submission->record.site = submission->site->id;
    submission->record.context = (uint16_t)submission->stream->context->id;
    submission->record.current_context = (uint16_t)(context ? context->id : 0);
    if (UNLIKELY(system_is_chosen) && submission->state == STREAM_RUNS)
        system_before_work(submission->stream, submission->site, kind == LAUNCH_KERNEL);
    return true;
}

/* In a graph, strict mode paints the redzones before each kernel and scans them after it. */
OFF_PATH static void capture_redzones(const struct submission *submission, enum redzone_action action,
                                      CUgraphNode node)
{
    if (settings()->mode == MODE_STRICT && submission->record.kind == LAUNCH_KERNEL)
        heap_capture_redzones(job_heap, &submission->pointers, submission->stream, action,
                              suspects_tag(node));
}

/* A race between two kernels of a closed library is not the job's to mend, so a mark may come between those.
 */
static void plan_progress(struct submission *submission) REQUIRES(main_lock)
{
    struct launch_progress *progress = &submission->progress;
    progress->keeps_overlap = progress->may_overlap && !submission->site->in_vendor_library;
    progress->is_new = submission->site->launches < NEW_FOR_LAUNCHES;
    if (UNLIKELY(progress->is_new))
        submission->site->launches++;
    progress_before_launch(progress, submission->stream);
}

HOT_PATH void submission_begin(struct submission *submission, const struct journal_parameter *layout,
                               size_t count)
{
    bool runs = LIKELY(submission->state == STREAM_RUNS);
    lock_take(&main_lock);
    if (runs) {
        launches_begin(&submission->record, submission->bytes, submission->stream);
        plan_progress(submission);
    }
    heap_read_pointers(job_heap, &submission->pointers, submission->bytes, submission->record.size, layout,
                       count);
    lock_drop(&main_lock);
    if (runs)
        progress_place_for(&submission->progress);
    else
        capture_redzones(submission, REDZONE_PAINT, NULL);
}

OFF_PATH static void add_captured(const struct submission *submission) EXCLUDES(main_lock)
{
    capture_redzones(
        submission, REDZONE_SCAN,
        origins_add_captured(submission->stream->key.handle, submission->record.site, &submission->pointers));
}

HOT_PATH struct fence submission_end(struct submission *submission, CUresult result)
{
    if (UNLIKELY(submission->state != STREAM_RUNS)) {
        if (result == CUDA_SUCCESS)
            add_captured(submission);
        return (struct fence){0};
    }
    /* A launch that waits for its kernel gives that kernel's own fault. */
    bool accepted =
        LIKELY(result == CUDA_SUCCESS) || (driver_error_is_sticky(result) && settings_launches_block() &&
                                           submission->record.kind != LAUNCH_COPY);
    lock_take(&main_lock);
    struct fence fence = launches_end(&submission->record, submission->stream, accepted);
    if (fence.stream)
        heap_use(job_heap, &submission->pointers, fence);
    if (fence.stream && UNLIKELY(calls_held) && submission->record.kind == LAUNCH_KERNEL)
        calls_launched(&submission->record);
    progress_after_launch(&submission->progress, fence);
    lock_drop(&main_lock);
    progress_place_for(&submission->progress);
    return fence;
}

void submission_scan_if_strict(const struct submission *submission)
{
    if (UNLIKELY(settings()->mode == MODE_STRICT))
        heap_scan_pointers(job_heap, &submission->pointers, submission->stream, submission->record.number);
}

RARE void submission_refused(const struct submission *submission, CUresult result,
                             struct journal_evidence evidence)
{
    evidence.result = (int32_t)result;
    evidence.context = submission->record.context;
    calls_record(evidence, shim_call.name, submission->site, &submission->record, submission->bytes);
}

RARE CUresult submission_refused_untracked(struct submission *submission, CUresult result)
{
    CUcontext current = NULL;
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED || driver_error_is_sticky(result) ||
        !lifecycle_started())
        return result;
    driver.cuCtxGetCurrent(&current);
    lock_take(&main_lock);
    struct journal_evidence evidence = {.kind = EVIDENCE_REFUSED,
                                        .asked = streams_destroyed_site(submission->handle)};
    const struct context *gone = streams_destroyed_context(submission->handle);
    gone = gone ? gone : contexts_destroyed(current);
    lock_drop(&main_lock);
    evidence.refusal = evidence.asked ? REFUSAL_DESTROYED_STREAM : REFUSAL_DESTROYED_CONTEXT;
    if (evidence.asked || gone) {
        submission->site = sites_here();
        submission->record.site = submission->site->id;
        submission->record.context = (uint16_t)(gone ? gone->id : 0);
        submission_refused(submission, result, evidence);
    }
    return result;
}
