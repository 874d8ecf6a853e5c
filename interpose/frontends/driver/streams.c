/* Streams and events. The work that a call will prove finished or ordered is noted before the call, and
 * believed only after it has succeeded. */
#include "interpose/base/lock.h"
#include "interpose/faults/watches.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/lifecycle/checkpoint.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/events.h"
#include "interpose/timeline/order.h"

static CUresult created(CUresult result, const CUstream *made)
{
    if (result == CUDA_SUCCESS && (call_context() || lifecycle_started()))
        streams_created(*made);
    return result;
}

CUresult hook_cuStreamCreate(CUstream *made, unsigned flags)
{
    return created(VIA->cuStreamCreate(made, flags), made);
}

CUresult hook_cuStreamCreateWithPriority(CUstream *made, unsigned flags, int priority)
{
    return created(VIA->cuStreamCreateWithPriority(made, flags, priority), made);
}

CUresult hook_cuGreenCtxStreamCreate(CUstream *made, CUgreenCtx green, unsigned flags, int priority)
{
    return created(VIA->cuGreenCtxStreamCreate(made, green, flags, priority), made);
}

static CUresult destroy(CUstream handle, CUresult (*real)(CUstream))
{
    struct stream *found;
    if (!lifecycle_started() || !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return real(handle);
    struct stream *stream = streams_known(handle);
    if (stream && call_stream(handle, &found) == STREAM_RUNS)
        heap_end_stream(job_heap, stream);
    streams_destroy(handle, sites_here()->id);
    return real(handle);
}

CUresult hook_cuStreamDestroy(CUstream stream)
{
    return destroy(stream, VIA->cuStreamDestroy);
}

CUresult hook_cuStreamDestroy_v2(CUstream stream)
{
    return destroy(stream, VIA->cuStreamDestroy_v2);
}

/* NULL, with an empty clock, unless the stream runs. */
HOT_PATH static struct stream *snapshot(CUstream handle, struct vector_clock *clock)
{
    struct stream *stream;
    clock->count = 0;
    if (call_stream(handle, &stream) != STREAM_RUNS)
        return NULL;
    lock_take(&main_lock);
    order_snapshot(stream, clock);
    lock_drop(&main_lock);
    return stream;
}

HOT_PATH static CUresult completed(CUresult result, const struct vector_clock *clock, bool waited)
{
    if (result != CUDA_SUCCESS || !clock->count)
        return result;
    lock_take(&main_lock);
    order_complete_clock(clock);
    struct context *context = clock->seen[clock->count - 1].stream->context;
    lock_drop(&main_lock);
    if (waited)
        checkpoint_after_wait(context);
    return result;
}

CUresult hook_cuStreamSynchronize(CUstream stream)
{
    struct vector_clock clock;
    watches_check_all();
    snapshot(stream, &clock);
    return completed(VIA->cuStreamSynchronize(stream), &clock, true);
}

CUresult hook_cuStreamQuery(CUstream stream)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    return completed(VIA->cuStreamQuery(stream), &clock, false);
}

HOT_PATH static CUresult wait_for_event(CUevent event, CUresult (*real)(CUevent), bool waits)
{
    struct vector_clock clock;
    uint64_t token = events_before_wait(event);
    CUresult result = real(event);
    events_after_wait(event, result == CUDA_SUCCESS ? token : 0, &clock);
    return completed(result, &clock, waits);
}

CUresult hook_cuEventSynchronize(CUevent event)
{
    watches_check_all();
    return wait_for_event(event, VIA->cuEventSynchronize, true);
}

CUresult hook_cuEventQuery(CUevent event)
{
    return wait_for_event(event, VIA->cuEventQuery, false);
}

HOT_PATH static CUresult recorded(CUresult result, CUevent event, const struct vector_clock *clock)
{
    events_end_recording(event, result == CUDA_SUCCESS ? clock : NULL);
    return result;
}

CUresult hook_cuEventRecord(CUevent event, CUstream stream)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    events_begin_recording(event);
    return recorded(VIA->cuEventRecord(event, stream), event, &clock);
}

HOT_PATH CUresult hook_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    events_begin_recording(event);
    return recorded(VIA->cuEventRecordWithFlags(event, stream, flags), event, &clock);
}

CUresult hook_cuCtxRecordEvent(CUcontext context, CUevent event)
{
    events_begin_recording(event);
    return recorded(VIA->cuCtxRecordEvent(context, event), event, NULL);
}

CUresult hook_cuGreenCtxRecordEvent(CUgreenCtx green, CUevent event)
{
    events_begin_recording(event);
    return recorded(VIA->cuGreenCtxRecordEvent(green, event), event, NULL);
}

HOT_PATH CUresult hook_cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags)
{
    struct vector_clock clock;
    struct stream *stream;
    uint64_t token = events_before_wait(event);
    CUresult result = VIA->cuStreamWaitEvent(handle, event, flags);
    if (result == CUDA_SUCCESS && call_stream(handle, &stream) == STREAM_RUNS) {
        events_after_wait(event, token, &clock);
        lock_take(&main_lock);
        order_wait(stream, &clock);
        lock_drop(&main_lock);
        if (UNLIKELY(!clock.count)) /* another process may be the one to record it */
            order_add_host_work(stream);
    }
    return result;
}

CUresult hook_cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
    events_distrust(event);
    return VIA->cuIpcGetEventHandle(handle, event);
}

CUresult hook_cuIpcOpenEventHandle(CUevent *opened, CUipcEventHandle handle)
{
    CUresult result = VIA->cuIpcOpenEventHandle(opened, handle);
    if (result == CUDA_SUCCESS)
        events_distrust(*opened);
    return result;
}

CUresult hook_cuEventDestroy(CUevent event)
{
    events_forget(event);
    return VIA->cuEventDestroy(event);
}

HOT_PATH CUresult hook_cuEventDestroy_v2(CUevent event)
{
    events_forget(event);
    return VIA->cuEventDestroy_v2(event);
}
