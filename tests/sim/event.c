#include "tests/sim/fault.h"
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

#include <utlist.h>

ENTRY(cuEventCreate, 2000, IN_CONTEXT, (CUevent *, made), (unsigned, flags))
{
    if (!made)
        return CUDA_ERROR_INVALID_VALUE;
    struct event *event = handle_create(HANDLE_EVENT, sizeof *event);
    event->context = context_owner();
    event->flags = flags;
    DL_APPEND(event->context->events, event);
    *made = (CUevent)event;
    return CUDA_SUCCESS;
}

void event_destroy(struct event *event)
{
    queue_drop(event->task);
    graph_clear_nodes(&event->frontier);
    DL_DELETE(event->context->events, event);
    handle_destroy(event);
}

ENTRY(cuEventDestroy_v2, 4000, HEALTHY, (CUevent, handle))
{
    struct event *event = handle_find(handle, HANDLE_EVENT);
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    event_destroy(event);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuEventRecordWithFlags, _ptsz, 11010, HEALTHY, (CUevent, handle), (CUstream, stream_handle),
         (unsigned, flags))
{
    struct event *event = handle_find(handle, HANDLE_EVENT);
    struct stream *stream;
    CUresult result = stream_find_for_work(stream_handle, &stream);
    if (result)
        return result;
    if (!event || event->context != stream->context->owner)
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags && !stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (flags) {
        stream_submit(stream, (struct work){WORK_NOTHING});
        stream->frontier.items[0]->event = handle;
        return CUDA_SUCCESS;
    }
    graph_clear_nodes(&event->frontier);
    event->capture = stream->capture ? stream->capture->id : 0;
    if (stream->capture)
        graph_merge_nodes(&event->frontier, &stream->frontier);
    else
        stream_enqueue(stream, (struct work){WORK_NOTHING}, NULL);
    queue_assign(&event->task, stream->capture ? NULL : stream->last);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuEventRecord, _ptsz, 2000, HEALTHY, (CUevent, event), (CUstream, stream))
{
    return cuEventRecordWithFlags_body(event, stream, 0);
}

void event_record_task(CUevent handle, struct task *task)
{
    struct event *event = handle_find(handle, HANDLE_EVENT);
    if (event) {
        event->capture = 0;
        queue_assign(&event->task, task);
    }
}

ENTRY(cuCtxRecordEvent, 12050, HEALTHY, (CUcontext, handle), (CUevent, event))
{
    struct context *context = handle_find(handle, HANDLE_CONTEXT);
    if (context_check(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    struct task *all = queue_create((struct work){WORK_NOTHING, .context = context}), *task;
    DL_FOREACH (context->unfinished, task)
        queue_follow(all, task);
    queue_submit(all);
    event_record_task(event, all);
    queue_drop(all);
    return CUDA_SUCCESS;
}

/* Waiting for a captured event forks the capture to this stream, or joins a branch to it. */
static CUresult wait_in_capture(struct stream *stream, const struct event *event)
{
    struct capture *capture = capture_find(event->capture);
    if (!capture)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream == stream->context->legacy)
        return capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = capture;
    graph_merge_nodes(&stream->frontier, &event->frontier);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuStreamWaitEvent, _ptsz, 3020, HEALTHY, (CUstream, stream_handle), (CUevent, handle),
         (unsigned, flags))
{
    struct event *event = handle_find(handle, HANDLE_EVENT);
    struct stream *stream;
    CUresult result = event ? stream_find_for_work(stream_handle, &stream) : CUDA_ERROR_INVALID_HANDLE;
    if (result)
        return result;
    if (flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (event->capture)
        return wait_in_capture(stream, event);
    if (event->task && stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    if (event->task)
        stream_enqueue(stream, (struct work){WORK_NOTHING}, event->task);
    return CUDA_SUCCESS;
}

static CUresult check_uncaptured(const struct event *event)
{
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!event->capture)
        return capture_check_unsafe_call();
    struct capture *capture = capture_find(event->capture);
    return capture ? capture_invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuEventQuery, 2000, AFTER_INIT, (CUevent, handle))
{
    if (fault_is_noticed())
        return fault_deliver();
    struct event *event = handle_find(handle, HANDLE_EVENT);
    CUresult result = check_uncaptured(event);
    return !result && event->task && !event->task->finished ? CUDA_ERROR_NOT_READY : result;
}

ENTRY(cuEventSynchronize, 2000, HEALTHY, (CUevent, handle))
{
    struct event *event = handle_find(handle, HANDLE_EVENT);
    CUresult result = check_uncaptured(event);
    if (!result)
        result = queue_wait(event->task);
    if (!result)
        pool_trim_to_thresholds();
    return result;
}

static const struct task *find_timed(CUevent handle)
{
    const struct event *event = handle_find(handle, HANDLE_EVENT);
    return event && !(event->flags & CU_EVENT_DISABLE_TIMING) ? event->task : NULL;
}

ENTRY(cuEventElapsedTime, 2000, HEALTHY, (float *, milliseconds), (CUevent, start), (CUevent, end))
{
    const struct task *first = find_timed(start), *last = find_timed(end);
    if (!first || !last)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!first->finished || !last->finished)
        return CUDA_ERROR_NOT_READY;
    GIVE(milliseconds, (float)(int64_t)(last->ended - first->ended) / 1e6F);
    return CUDA_SUCCESS;
}

ENTRY(cuEventElapsedTime_v2, 12080, HEALTHY, (float *, milliseconds), (CUevent, start), (CUevent, end))
{
    return cuEventElapsedTime_body(milliseconds, start, end);
}
