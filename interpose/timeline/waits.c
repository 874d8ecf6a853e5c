#include "interpose/timeline/waits.h"

#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"

static CUresult query_internal(struct stream *internal)
{
    struct context_scope scope;
    if (!contexts_enter(internal->context, &scope))
        return CUDA_ERROR_INVALID_CONTEXT;
    lock_take(&main_lock);
    struct fence now = {internal, internal->tick};
    lock_drop(&main_lock);
    CUresult result = driver.cuStreamQuery(internal->key.handle);
    contexts_leave(&scope);
    if (result == CUDA_SUCCESS) {
        lock_take(&main_lock);
        order_complete(now);
        lock_drop(&main_lock);
    }
    return result;
}

bool waits_for(struct fence fence, uint64_t limit)
{
    for (struct deadline deadline = time_deadline(limit);;) {
        lock_take(&main_lock);
        bool passed = order_passed(fence), marked = passed || fence.stream->marked >= fence.tick;
        lock_drop(&main_lock);
        if (passed)
            return true;
        CUresult state = marked                   ? CUDA_ERROR_NOT_READY
                         : fence.stream->internal ? query_internal(fence.stream)
                                                  : CUDA_ERROR_UNKNOWN;
        if (state == CUDA_SUCCESS)
            return true;
        if (state != CUDA_ERROR_NOT_READY || !time_pause(&deadline))
            return false;
    }
}

void waits_while_pending(struct fence fence, struct deadline *deadline)
{
    for (bool pending = true; pending;
         pending = pending && time_pause(deadline) && !waits_poll(fence.stream->context)) {
        lock_take(&main_lock);
        pending = progress_is_pending(fence);
        lock_drop(&main_lock);
    }
}

bool waits_for_internal(struct fence fence)
{
    if (!fence.stream)
        return true;
    lock_take(&main_lock);
    bool behind = !order_passed((struct fence){fence.stream, fence.stream->overdue});
    lock_drop(&main_lock);
    bool passed = waits_for(fence, behind ? 0 : 200 * MILLISECOND);
    lock_take(&main_lock);
    if (!passed && !behind)
        fence.stream->overdue = fence.tick;
    lock_drop(&main_lock);
    return passed;
}

CUresult waits_around(struct context *context, CUresult (*synchronize)(CUcontext))
{
    size_t count = 0;
    lock_take(&main_lock);
    struct fence *unfinished = malloc((streams_count() + 1) * sizeof *unfinished);
    for (size_t i = 0; unfinished && i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        if (contexts_covers(context, stream->context) && stream->done < stream->tick)
            unfinished[count++] = (struct fence){stream, stream->tick};
    }
    lock_drop(&main_lock);
    CUresult result = synchronize(context->handle);
    lock_take(&main_lock);
    for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++)
        order_complete(unfinished[i]);
    lock_drop(&main_lock);
    free(unfinished);
    return result;
}

CUresult waits_synchronize_current(CUcontext handle)
{
    (void)handle;
    return driver.cuCtxSynchronize();
}

static CUresult wait_inside(struct context *context, CUresult (*synchronize)(CUcontext))
{
    struct context_scope scope;
    if (!context || !contexts_enter(context->owner, &scope))
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = waits_around(context->owner, synchronize);
    contexts_leave(&scope);
    return result;
}

static CUresult synchronize_unless_capturing(CUcontext handle)
{
    CUresult result =
        captures_hold_off() ? waits_synchronize_current(handle) : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    captures_let_begin();
    return result;
}

CUresult waits_for_context(struct context *context)
{
    return wait_inside(context, synchronize_unless_capturing);
}

/* The driver's own free waits for the device and leaves captures alone (driver 580), which no other call
 * does. */
static CUresult free_a_page(CUcontext handle)
{
    CUdeviceptr page;
    (void)handle;
    CUresult result = driver.cuMemAlloc_v2(&page, DEVICE_PAGE);
    return result == CUDA_SUCCESS ? driver.cuMemFree_v2(page) : result;
}

CUresult waits_as_for_free(struct context *context)
{
    CUresult result = waits_for_context(context);
    return result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ? wait_inside(context, free_a_page) : result;
}

CUresult waits_poll(struct context *context)
{
    struct stream *internal = streams_internal(context);
    CUresult result = internal ? query_internal(internal) : CUDA_SUCCESS;
    return driver_error_is_sticky(result) ? result : CUDA_SUCCESS;
}
