#include "interpose/timeline/progress.h"

#include "interpose/base/check.h"
#include "interpose/base/numbers.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/poller.h"

enum {
    LAUNCHES_PER_MARK = 16,
    LAUNCHES_PER_SPARSE_MARK = 64,
    DEEP_QUEUE = 128 /* ticks */
};

static unsigned always_marked GUARDED_BY(main_lock) = PROGRESS_TO_REUSE;

void progress_start(unsigned wanted)
{
    lock_take(&main_lock);
    always_marked = PROGRESS_TO_REUSE | wanted;
    journal->marks_missing = !(wanted & PROGRESS_TO_NAME_LAUNCH);
    lock_drop(&main_lock);
}

HOT_PATH static struct pending_mark plan(struct fence fence, unsigned reasons) REQUIRES(main_lock)
{
    struct stream *stream = fence.stream;
    if (!stream || !(reasons & (always_marked | (stream->key.thread ? PROGRESS_AT_EXIT : 0))))
        return (struct pending_mark){0};
    ASSERT(fence.tick <= stream->tick);
    struct pending_mark mark = {fence, stream->marked};
    if (fence.tick > stream->marked && marks_work(stream->context)) {
        stream->marked = fence.tick;
        stream->waited &= fence.tick < stream->tick;
    }
    return mark;
}

RARE static void withdraw(struct pending_mark mark, CUresult result) EXCLUDES(main_lock)
{
    static bool noted GUARDED_BY(main_lock);
    struct stream *stream = mark.fence.stream;
    lock_take(&main_lock);
    if (stream->marked > mark.marked_before)
        stream->marked = mark.marked_before;
    stream->waited = true;
    journal->marks_missing |= !driver_error_is_sticky(result);
    if (!noted && !marks_work(stream->context)) {
        noted = true;
        if (always_marked & PROGRESS_TO_NAME_LAUNCH)
            journal_note("Progress marks do not work here, so after a fault the kernel can only be guessed.");
        if (always_marked & PROGRESS_FOR_WATCHDOG)
            journal_note("Progress marks do not work here, so --hang cannot see a hang.");
    }
    lock_drop(&main_lock);
}

HOT_PATH static bool place(struct pending_mark mark) EXCLUDES(main_lock)
{
    CUresult result = marks_write(mark.fence);
    if (result != CUDA_SUCCESS)
        withdraw(mark, result);
    return result == CUDA_SUCCESS;
}

OFF_PATH void progress_ask(struct fence fence, unsigned reasons)
{
    lock_take(&main_lock);
    struct pending_mark mark = plan(fence, reasons);
    lock_drop(&main_lock);
    if (mark.fence.stream)
        place(mark);
}

/* Where the GPU is the limit, each mark adds to the job's time, and a punctual poller can do without most. */
HOT_PATH static unsigned launches_per_mark(struct stream *stream) REQUIRES(main_lock)
{
    bool deep = !order_passed((struct fence){stream, less(stream->tick, DEEP_QUEUE)});
    return deep && polls_are_recent() ? LAUNCHES_PER_SPARSE_MARK : LAUNCHES_PER_MARK;
}

/* Marks are what is left if the poller is starved. They come before a launch, because only then is it known
 * whether that would keep two launches from overlapping. Most faults come soon, so a new site gets one on
 * each side. */
void progress_before_launch(struct launch_progress *launch, struct stream *stream)
{
    launch->predecessors = stream->predecessors;
    launch->mark = (struct pending_mark){0};
    launch->event = (struct pending_event){0};
    if (UNLIKELY(!poller_runs()))
        return;
    if (LIKELY(!launch->may_overlap && stream->submitting == 1 && polls_are_placed(stream)))
        launch->predecessors.polled = stream->launched;
    if (UNLIKELY(launch->is_new || !stream->until_mark) && !launch->keeps_overlap) {
        if (stream->polled > stream->done)
            launch->mark = plan((struct fence){stream, stream->tick}, PROGRESS_TO_NAME_LAUNCH);
        stream->until_mark = launches_per_mark(stream);
    }
    stream->until_mark = launch->is_new ? 0 : (unsigned)less(stream->until_mark, 1);
}

void progress_after_launch(struct launch_progress *launch, struct fence fence)
{
    struct stream *stream = fence.stream;
    if (LIKELY(stream && poller_runs()))
        launch->event = polls_plan(fence, launch->predecessors);
    if (UNLIKELY(!stream || !launch->event.ring)) {
        launch->mark = plan(fence, PROGRESS_AFTER_LAUNCH);
        return;
    }
    launch->mark = (struct pending_mark){.fence = fence}; /* in case the driver refuses the event */
    stream->predecessors = launch->predecessors;
    stream->waited = false;
    poller_wake();
}

void progress_place_for(struct launch_progress *launch)
{
    if (!launch->event.ring && UNLIKELY(launch->mark.fence.stream) && place(launch->mark))
        launch->predecessors.marked = launch->mark.fence.tick;
    else if (launch->event.ring && UNLIKELY(polls_place(launch->event) != CUDA_SUCCESS))
        progress_ask(launch->mark.fence, PROGRESS_AFTER_LAUNCH);
}

struct progress_survey progress_survey(void)
{
    struct progress_survey survey = {0};
    uint64_t now = time_wall();
    for (size_t i = 0; i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        struct journal_stream *record = journal_record(SECTION_STREAMS, stream->id);
        marks_read(stream);
        if (record->done != stream->done) {
            record->progress = now;
            record->done = stream->done;
            survey.moved |= !stream->internal;
        }
        survey.pending |= !stream->internal && stream->done < at_least(stream->marked, stream->polled);
    }
    journal->heartbeat = now;
    return survey;
}

/* A query would invalidate the stream's capture, so a stream that is capturing gets none. */
static CUresult query(const struct stream *stream) BLOCKS
{
    struct context_scope scope;
    CUstreamCaptureStatus capture;
    if (!contexts_enter(stream->context, &scope))
        return CUDA_ERROR_INVALID_CONTEXT;
    captures_hold_off();
    CUresult result = driver.cuStreamIsCapturing(stream->key.handle, &capture);
    if (result == CUDA_SUCCESS)
        result = capture == CU_STREAM_CAPTURE_STATUS_NONE ? driver.cuStreamQuery(stream->key.handle)
                                                          : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    captures_let_begin();
    contexts_leave(&scope);
    return result;
}

bool progress_is_pending(struct fence fence)
{
    struct stream *stream = fence.stream;
    if (!order_passed(fence) && stream->polled > stream->done)
        polls_take(POLL_ALL);
    if (order_passed(fence))
        return false;
    if (!order_passed((struct fence){stream, at_least(stream->marked, stream->polled)}))
        return true;
    if (order_passed(fence) || stream->destroyed || stream->key.thread)
        return false;
    struct fence last = {stream, stream->tick};
    stream->queries++;
    lock_drop(&main_lock);
    CUresult result = query(stream);
    lock_take(&main_lock);
    stream->queries--;
    if (result == CUDA_SUCCESS)
        order_complete(last);
    return result == CUDA_ERROR_NOT_READY;
}

bool progress_is_unfinished(struct context *context)
{
    bool unfinished = false;
    lock_take(&main_lock);
    for (size_t i = 0; i < streams_count() && !unfinished; i++) {
        struct stream *stream = streams_at(i);
        unfinished = contexts_covers(context, stream->context) &&
                     progress_is_pending((struct fence){stream, at_least(stream->launched, stream->marked)});
    }
    lock_drop(&main_lock);
    return unfinished;
}
