/* Streams and events. The work that a call will prove finished or ordered is noted before the call, and
 * believed only after it has succeeded. */
#include "interpose/base/lock.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/lifecycle/checkpoint.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/events.h"
#include "interpose/timeline/order.h"

static CUresult created(CUresult result, const CUstream *made)
{
    if (result == CUDA_SUCCESS && lifecycle_started())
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

static CUresult destroy(CUstream handle, CUresult (*real)(CUstream))
{
    if (lifecycle_started() && handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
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
static struct stream *snapshot(CUstream handle, struct vector_clock *clock)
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

static CUresult completed(CUresult result, const struct vector_clock *clock, bool waited)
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
    snapshot(stream, &clock);
    return completed(VIA->cuStreamSynchronize(stream), &clock, true);
}

CUresult hook_cuStreamQuery(CUstream stream)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    return completed(VIA->cuStreamQuery(stream), &clock, false);
}

CUresult hook_cuEventSynchronize(CUevent event)
{
    struct vector_clock clock;
    events_get(event, &clock);
    return completed(VIA->cuEventSynchronize(event), &clock, true);
}

CUresult hook_cuEventQuery(CUevent event)
{
    struct vector_clock clock;
    events_get(event, &clock);
    return completed(VIA->cuEventQuery(event), &clock, false);
}

static CUresult recorded(CUresult result, CUevent event, const struct vector_clock *clock)
{
    if (result == CUDA_SUCCESS)
        events_set(event, clock->count ? clock : NULL);
    return result;
}

CUresult hook_cuEventRecord(CUevent event, CUstream stream)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    return recorded(VIA->cuEventRecord(event, stream), event, &clock);
}

CUresult hook_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    struct vector_clock clock;
    snapshot(stream, &clock);
    return recorded(VIA->cuEventRecordWithFlags(event, stream, flags), event, &clock);
}

CUresult hook_cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags)
{
    struct vector_clock clock;
    struct stream *stream;
    events_get(event, &clock);
    CUresult result = VIA->cuStreamWaitEvent(handle, event, flags);
    if (result == CUDA_SUCCESS && call_stream(handle, &stream) == STREAM_RUNS) {
        lock_take(&main_lock);
        order_wait(stream, &clock);
        lock_drop(&main_lock);
    }
    return result;
}

CUresult hook_cuEventDestroy_v2(CUevent event)
{
    events_set(event, NULL);
    return VIA->cuEventDestroy_v2(event);
}
