#include "interpose/timeline/waits.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/timeline/order.h"

static atomic_int captures, our_waits;

static CUresult query_internal(struct stream *own)
{
    struct context_scope scope;
    if (!contexts_enter(own->context, &scope))
        return CUDA_ERROR_INVALID_CONTEXT;
    lock_take();
    struct fence now = {own, own->tick};
    lock_drop();
    CUresult result = driver.cuStreamQuery(own->key.handle);
    contexts_leave(&scope);
    if (result == CUDA_SUCCESS) {
        lock_take();
        order_complete(now);
        lock_drop();
    }
    return result;
}

bool waits_for(struct fence fence, uint64_t limit)
{
    for (struct deadline deadline = time_deadline(limit);;) {
        lock_take();
        bool passed = order_passed(fence), marked = passed || fence.stream->marked >= fence.tick;
        lock_drop();
        if (passed)
            return true;
        CUresult state = marked               ? CUDA_ERROR_NOT_READY
                         : fence.stream->ours ? query_internal(fence.stream)
                                              : CUDA_ERROR_UNKNOWN;
        if (state == CUDA_SUCCESS)
            return true;
        if (state != CUDA_ERROR_NOT_READY || !time_pause(&deadline))
            return false;
    }
}

bool waits_for_internal(struct fence fence)
{
    if (!fence.stream)
        return true;
    lock_take();
    bool behind = !order_passed((struct fence){fence.stream, fence.stream->overdue});
    lock_drop();
    bool passed = waits_for(fence, behind ? 0 : 200 * MILLISECOND);
    lock_take();
    if (!passed && !behind)
        fence.stream->overdue = fence.tick;
    lock_drop();
    return passed;
}

CUresult waits_around(struct context *context, CUresult (*synchronize)(CUcontext))
{
    size_t count = 0;
    lock_take();
    struct fence *unfinished = malloc((streams_count() + 1) * sizeof *unfinished);
    for (size_t i = 0; unfinished && i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        if (stream->context == context && stream->done < stream->tick)
            unfinished[count++] = (struct fence){stream, stream->tick};
    }
    lock_drop();
    CUresult result = synchronize(context->handle);
    lock_take();
    for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++)
        order_complete(unfinished[i]);
    lock_drop();
    free(unfinished);
    return result;
}

CUresult waits_synchronize_current(CUcontext handle)
{
    (void)handle;
    return driver.cuCtxSynchronize();
}

CUresult waits_for_context(struct context *context)
{
    struct context_scope scope;
    CUresult result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    our_waits++;
    if (!captures) {
        result = CUDA_ERROR_INVALID_CONTEXT;
        if (contexts_enter(context, &scope)) {
            result = waits_around(context, waits_synchronize_current);
            contexts_leave(&scope);
        }
    }
    our_waits--;
    return result;
}

CUresult waits_poll(struct context *context)
{
    struct stream *own = streams_internal(context);
    CUresult result = own ? query_internal(own) : CUDA_SUCCESS;
    return driver_error_is_sticky(result) ? result : CUDA_SUCCESS;
}

/* The driver looks for captures as a synchronisation starts, so one of ours only needs a head start. */
void waits_capture_begins(void)
{
    captures++;
    for (struct deadline deadline = time_deadline(10 * MILLISECOND); our_waits && time_pause(&deadline);)
        continue;
}

void waits_capture_ended(void)
{
    if (captures > 0)
        captures--;
}
