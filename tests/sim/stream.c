#include "tests/sim/stream.h"

#include "tests/sim/memory.h"

#include <utlist.h>

struct stream *stream_create(struct context *context, unsigned flags)
{
    static uint64_t created;
    struct stream *stream = handle_create(HANDLE_STREAM, sizeof *stream);
    stream->context = context;
    stream->id = ++created;
    stream->flags = flags | (context->owner == context ? 0 : CU_STREAM_NON_BLOCKING); /* a green one's */
    DL_APPEND(context->streams, stream);
    return stream;
}

void stream_destroy(struct stream *stream)
{
    capture_abandon(stream);
    queue_drop(stream->last);
    DL_DELETE(stream->context->streams, stream);
    handle_destroy(stream);
}

static struct stream *per_thread_stream(struct context *context)
{
    struct stream *stream;
    DL_SEARCH_SCALAR(context->streams, stream, thread, entry_caller.id);
    if (!stream) {
        stream = stream_create(context, CU_STREAM_DEFAULT);
        stream->thread = entry_caller.id;
    }
    return stream;
}

CUresult stream_find(CUstream handle, struct stream **found)
{
    if (!handle)
        handle = entry_caller.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *found = handle_find(handle, HANDLE_STREAM);
        return *found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    }
    struct context *context = context_current();
    CUresult result = context_check(context);
    if (result)
        return result;
    if (handle == CU_STREAM_PER_THREAD && context->owner != context)
        return CUDA_ERROR_INVALID_HANDLE;
    *found = handle == CU_STREAM_LEGACY ? context->legacy : per_thread_stream(context);
    return CUDA_SUCCESS;
}

CUresult stream_find_for_work(CUstream handle, struct stream **found)
{
    CUresult result = stream_find(handle, found);
    if (result)
        return result;
    if ((*found)->capture && (*found)->capture->invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return capture_check_legacy_use(*found);
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static void follow_stream(struct task *task, struct stream *stream)
{
    struct context *context = stream->context;
    struct stream *other;
    if (stream == context->legacy) {
        DL_FOREACH (context->streams, other)
            if (other == stream || !(other->flags & CU_STREAM_NON_BLOCKING))
                queue_follow(task, other->last);
        return;
    }
    queue_follow(task, stream->last);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        queue_follow(task, context->legacy->last);
}

void stream_enqueue(struct stream *stream, struct work work, struct task *earlier)
{
    work.context = stream->context;
    struct task *task = queue_create(work);
    follow_stream(task, stream);
    queue_follow(task, earlier);
    queue_submit(task);
    queue_drop(stream->last);
    stream->last = task;
}

CUresult stream_submit(struct stream *stream, struct work work)
{
    work.context = stream->context;
    if (stream->capture)
        capture_add(stream, graph_add(stream->capture->graph, work, &stream->frontier));
    else
        stream_enqueue(stream, work, NULL);
    return CUDA_SUCCESS;
}

CUresult stream_wait(struct stream *stream)
{
    if (stream == stream->context->legacy)
        stream_enqueue(stream, (struct work){WORK_NOTHING}, NULL);
    return queue_wait(stream->last);
}

static CUresult create(CUstream *made, unsigned flags, int priority)
{
    if (!made || flags & ~CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    struct stream *stream = stream_create(context_current(), flags);
    stream->priority = priority;
    *made = (CUstream)stream;
    return CUDA_SUCCESS;
}

ENTRY(cuStreamCreate, 2000, IN_CONTEXT, (CUstream *, made), (unsigned, flags))
{
    return create(made, flags, 0);
}

ENTRY(cuStreamCreateWithPriority, 5050, IN_CONTEXT, (CUstream *, made), (unsigned, flags), (int, priority))
{
    return create(made, flags, priority);
}

/* Its work goes on. */
static CUresult destroy(CUstream handle)
{
    struct stream *stream = handle_find(handle, HANDLE_STREAM);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    stream_destroy(stream);
    return CUDA_SUCCESS;
}

ENTRY(cuStreamDestroy, 2000, HEALTHY, (CUstream, handle))
{
    return destroy(handle);
}

ENTRY(cuStreamDestroy_v2, 4000, HEALTHY, (CUstream, handle))
{
    return destroy(handle);
}

static CUresult find_uncaptured(CUstream handle, struct stream **found)
{
    CUresult result = stream_find(handle, found);
    if (result)
        return result;
    if ((*found)->capture)
        return capture_invalidate((*found)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    result = capture_check_legacy_use(*found);
    return result ? result : capture_check_unsafe_call();
}

ENTRY_PT(cuStreamSynchronize, _ptsz, 2000, HEALTHY, (CUstream, handle))
{
    struct stream *stream;
    CUresult result = find_uncaptured(handle, &stream);
    if (!result)
        result = stream_wait(stream);
    if (!result)
        pool_trim_to_thresholds();
    return result;
}

static bool is_busy(const struct stream *stream)
{
    return stream->last && !stream->last->finished;
}

ENTRY_PT(cuStreamQuery, _ptsz, 2000, HEALTHY, (CUstream, handle))
{
    struct stream *stream, *other;
    CUresult result = find_uncaptured(handle, &stream);
    if (result)
        return result;
    if (stream == stream->context->legacy)
        DL_FOREACH (stream->context->streams, other)
            if (!(other->flags & CU_STREAM_NON_BLOCKING) && is_busy(other))
                return CUDA_ERROR_NOT_READY;
    return is_busy(stream) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

ENTRY_PT(cuStreamGetCtx, _ptsz, 9020, AFTER_INIT, (CUstream, handle), (CUcontext *, context))
{
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result)
        GIVE(context, (CUcontext)stream->context);
    return result;
}

ENTRY_PT(cuStreamGetCtx_v2, _ptsz, 12050, AFTER_INIT, (CUstream, handle), (CUcontext *, context),
         (CUgreenCtx *, green))
{
    GIVE(green, NULL);
    return cuStreamGetCtx_body(handle, context);
}

ENTRY_PT(cuStreamGetFlags, _ptsz, 5050, AFTER_INIT, (CUstream, handle), (unsigned *, flags))
{
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result && stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (!result)
        GIVE(flags, stream->flags);
    return result;
}

ENTRY_PT(cuStreamGetPriority, _ptsz, 5050, AFTER_INIT, (CUstream, handle), (int *, priority))
{
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result)
        GIVE(priority, stream->priority);
    return result;
}

ENTRY_PT(cuStreamGetId, _ptsz, 12000, AFTER_INIT, (CUstream, handle), (unsigned long long *, id))
{
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result)
        GIVE(id, stream->id);
    return result;
}

ENTRY_PT(cuLaunchHostFunc, _ptsz, 10000, HEALTHY, (CUstream, handle), (CUhostFn, function), (void *, data))
{
    struct stream *stream;
    CUresult result = function ? stream_find_for_work(handle, &stream) : CUDA_ERROR_INVALID_VALUE;
    return result ? result : stream_submit(stream, (struct work){WORK_HOST, .host = {function, data}});
}
