#include "interpose/timeline/marks.h"

#include <stdatomic.h>
#include <stdlib.h>

struct marks {
    uint32_t *cells; /* one for each stream id; NULL if they could not be pinned */
    CUdeviceptr device_cells;
    atomic_bool unsupported;
};

bool marks_prepare(struct context *context)
{
    struct context_scope scope;
    if (context->owner->marks)
        return true;
    if (!contexts_enter(context, &scope))
        return false;
    struct marks *marks = calloc(1, sizeof *marks), *none = NULL;
    if (marks) {
        marks->cells = contexts_pin((STREAM_LIMIT + 1) * sizeof *marks->cells, &marks->device_cells);
        marks->unsupported = !marks->cells;
        if (!atomic_compare_exchange_strong(&context->owner->marks, &none, marks))
            free(marks);
    }
    contexts_leave(&scope);
    return context->owner->marks != NULL;
}

void marks_reset(const struct stream *stream)
{
    if (stream->context->owner->marks->cells)
        __atomic_store_n(&stream->context->owner->marks->cells[stream->id], (uint32_t)stream->tick,
                         __ATOMIC_RELAXED);
}

bool marks_work(const struct context *context)
{
    return !context->owner->marks->unsupported;
}

CUresult marks_write(struct fence fence)
{
    struct marks *marks = fence.stream->context->owner->marks;
    if (marks->unsupported)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUdeviceptr cell = marks->device_cells + fence.stream->id * sizeof *marks->cells;
    CUresult result = driver.cuStreamWriteValue32_v2(fence.stream->key.handle, cell, (uint32_t)fence.tick, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED) /* the second version came with CUDA 11.7 */
        result = driver.cuStreamWriteValue32(fence.stream->key.handle, cell, (uint32_t)fence.tick, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        marks->unsupported = true;
    return result;
}

/* Two threads' marks may land out of order, so a cell can step back. */
OFTEN void marks_read(struct stream *stream)
{
    const uint32_t *cells = stream->context->owner->marks->cells;
    if (!cells)
        return;
    uint32_t behind = (uint32_t)stream->tick - __atomic_load_n(&cells[stream->id], __ATOMIC_ACQUIRE);
    if (behind <= stream->tick && stream->tick - behind > stream->done)
        stream->done = stream->tick - behind;
}
