#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

#include <sys/param.h>

bool memset_fill(const struct context *context, uint64_t address, uint64_t size, uint32_t value,
                 unsigned unit)
{
    for (uint64_t done = 0, part; done < size; done += part) {
        part = size - done;
        uint8_t *at = mmu_translate(context, address + done, &part, ACCESS_WRITE);
        if (!at)
            return false;
        memcpy(at, &value, MIN(unit, part));
        for (uint64_t filled = unit; filled < part; filled *= 2)
            memcpy(at + filled, at, MIN(filled, part - filled));
    }
    return true;
}

void memset_run(const struct work *work)
{
    const CUDA_MEMSET_NODE_PARAMS *shape = &work->memset;
    for (size_t y = 0; y < shape->height; y++)
        if (!memset_fill(work->context, shape->dst + y * shape->pitch, shape->width * shape->elementSize,
                         shape->value, shape->elementSize))
            return;
}

CUresult memset_prepare(struct work *work, struct context *context, const CUDA_MEMSET_NODE_PARAMS *shape)
{
    if (!shape || !context || !shape->width || !shape->height)
        return CUDA_ERROR_INVALID_VALUE;
    unsigned unit = shape->elementSize;
    uint64_t row;
    if ((unit != 1 && unit != 2 && unit != 4) || shape->dst % unit ||
        __builtin_mul_overflow(shape->width, unit, &row))
        return CUDA_ERROR_INVALID_VALUE;
    if (shape->height > 1 && (shape->pitch < row || shape->pitch % unit))
        return CUDA_ERROR_INVALID_VALUE;
    if (!mmu_holds(shape->dst, (shape->height - 1) * shape->pitch + row) ||
        !mmu_allows(mmu_find(shape->dst, 1), context, ACCESS_WRITE))
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct work){WORK_MEMSET, context, .memset = *shape};
    return CUDA_SUCCESS;
}

/* Even the calls without a stream wait only when they set host memory, or with SYNC_MEMOPS. */
static CUresult submit(CUDA_MEMSET_NODE_PARAMS shape, CUstream handle, bool may_block)
{
    struct stream *stream;
    struct work work;
    CUresult result = stream_find_for_work(handle, &stream);
    if (result || !shape.width || !shape.height)
        return result;
    result = memset_prepare(&work, stream->context, &shape);
    if (result)
        return result;
    stream_submit(stream, work);
    bool blocks =
        may_block && !stream->capture && (!mmu_is_on_device(mmu_find(shape.dst, 1)) || mmu_syncs(shape.dst));
    return blocks ? queue_wait(stream->last) : CUDA_SUCCESS;
}

#define SHAPE(pitch, width, height)                   \
    (CUDA_MEMSET_NODE_PARAMS)                         \
    {                                                 \
        to, pitch, value, sizeof value, width, height \
    }

#define MEMSET_ENTRIES(bits, type)                                                                          \
    ENTRY_PT(cuMemsetD##bits##_v2, _ptds, 3020, HEALTHY, (CUdeviceptr, to), (type, value), (size_t, count)) \
    {                                                                                                       \
        return submit(SHAPE(0, count, 1), NULL, true);                                                      \
    }                                                                                                       \
    ENTRY_PT(cuMemsetD##bits##Async, _ptsz, 3020, HEALTHY, (CUdeviceptr, to), (type, value),                \
             (size_t, count), (CUstream, stream))                                                           \
    {                                                                                                       \
        return submit(SHAPE(0, count, 1), stream, false);                                                   \
    }                                                                                                       \
    ENTRY_PT(cuMemsetD2D##bits##_v2, _ptds, 3020, HEALTHY, (CUdeviceptr, to), (size_t, pitch),              \
             (type, value), (size_t, width), (size_t, height))                                              \
    {                                                                                                       \
        return submit(SHAPE(pitch, width, height), NULL, true);                                             \
    }                                                                                                       \
    ENTRY_PT(cuMemsetD2D##bits##Async, _ptsz, 3020, HEALTHY, (CUdeviceptr, to), (size_t, pitch),            \
             (type, value), (size_t, width), (size_t, height), (CUstream, stream))                          \
    {                                                                                                       \
        return submit(SHAPE(pitch, width, height), stream, false);                                          \
    }

MEMSET_ENTRIES(8, unsigned char)
MEMSET_ENTRIES(16, unsigned short)
MEMSET_ENTRIES(32, unsigned)
