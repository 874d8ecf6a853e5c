#include "tests/sim/copy.h"

#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

struct side {
    CUmemorytype type;
    uint64_t start, pitch, layer;
};

static struct side make_side(CUmemorytype type, const void *host, uint64_t device, uint64_t pitch,
                             uint64_t rows, const uint64_t origin[3])
{
    uint64_t base = type == CU_MEMORYTYPE_HOST ? (uint64_t)host : device;
    return (struct side){type, base + origin[0] + (origin[1] + origin[2] * rows) * pitch, pitch,
                         rows * pitch};
}

static struct side source(const CUDA_MEMCPY3D *shape)
{
    return make_side(shape->srcMemoryType, shape->srcHost, shape->srcDevice, shape->srcPitch,
                     shape->srcHeight, (uint64_t[]){shape->srcXInBytes, shape->srcY, shape->srcZ});
}

static struct side destination(const CUDA_MEMCPY3D *shape)
{
    return make_side(shape->dstMemoryType, shape->dstHost, shape->dstDevice, shape->dstPitch,
                     shape->dstHeight, (uint64_t[]){shape->dstXInBytes, shape->dstY, shape->dstZ});
}

static bool is_empty(const CUDA_MEMCPY3D *shape)
{
    return !shape->WidthInBytes || !shape->Height || !shape->Depth;
}

static uint64_t extent(struct side side, const CUDA_MEMCPY3D *shape)
{
    return (shape->Depth - 1) * side.layer + (shape->Height - 1) * side.pitch + shape->WidthInBytes;
}

static CUresult check_side(struct side side, const CUDA_MEMCPY3D *shape, bool *pageable)
{
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!side.start || (shape->Height > 1 && side.pitch < shape->WidthInBytes))
        return CUDA_ERROR_INVALID_VALUE;
    *pageable =
        side.type != CU_MEMORYTYPE_DEVICE && !mmu_find(side.start, 1) && !vmm_find_reservation(side.start);
    return *pageable || mmu_holds(side.start, extent(side, shape)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Between devices, only the peer calls reach pools and mappings that the stream's device has no access to. */
static bool needs_peer_call(const struct mapping *to, const struct mapping *from,
                            const struct context *context)
{
    if (!mmu_is_on_device(to) || !mmu_is_on_device(from) || to->device == from->device)
        return false;
    return (to->access && !mmu_allows(to, context, ACCESS_WRITE)) ||
           (from->access && !mmu_allows(from, context, ACCESS_READ));
}

CUresult copy_prepare(struct work *work, struct context *context, const CUDA_MEMCPY3D *shape, bool peer)
{
    if (!shape || !context || is_empty(shape))
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct work){WORK_COPY, context, .copy = {.shape = *shape}};
    struct side to = destination(shape), from = source(shape);
    CUresult result = check_side(to, shape, &work->copy.to_pageable);
    if (!result)
        result = check_side(from, shape, &work->copy.from_pageable);
    if (!result && !peer && needs_peer_call(mmu_find(to.start, 1), mmu_find(from.start, 1), context))
        return CUDA_ERROR_INVALID_VALUE;
    return result;
}

static bool copy_row(const struct work *work, uint64_t to, uint64_t from, uint64_t size)
{
    for (uint64_t done = 0, part; done < size; done += part) {
        part = size - done;
        const uint8_t *read = work->copy.from_pageable
                                  ? (uint8_t *)(from + done)
                                  : mmu_translate_copy(work->context, from + done, &part, ACCESS_READ);
        uint8_t *write = work->copy.to_pageable
                             ? (uint8_t *)(to + done)
                             : mmu_translate_copy(work->context, to + done, &part, ACCESS_WRITE);
        if (!read || !write)
            return false;
        memmove(write, read, part);
    }
    return true;
}

void copy_run(const struct work *work)
{
    const CUDA_MEMCPY3D *shape = &work->copy.shape;
    struct side to = destination(shape), from = source(shape);
    if (work->bytes)
        from.start = (uint64_t)work->bytes;
    for (size_t z = 0; z < shape->Depth; z++)
        for (size_t y = 0; y < shape->Height; y++)
            if (!copy_row(work, to.start + z * to.layer + y * to.pitch,
                          from.start + z * from.layer + y * from.pitch, shape->WidthInBytes))
                return;
}

static bool makes_copies_wait(uint64_t address)
{
    const struct buffer *buffer = buffer_find(address);
    return mmu_syncs(address) && !(buffer && buffer->pool);
}

/* As documented: a copy within device memory never blocks, one to pageable memory always does, and one from
 * pageable memory has read its source when it returns. */
CUresult copy_submit(const CUDA_MEMCPY3D *shape, CUstream handle, unsigned flags)
{
    struct stream *stream;
    struct work work;
    CUresult result = stream_find_for_work(handle, &stream);
    if (result || (shape && is_empty(shape)))
        return result;
    if (flags & COPY_BLOCKS && stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    result = copy_prepare(&work, stream->context, shape, flags & COPY_PEER);
    if (result || stream->capture)
        return result ? result : stream_submit(stream, work);
    struct side from = source(shape);
    bool on_device =
        mmu_is_on_device(mmu_find(from.start, 1)) && mmu_is_on_device(mmu_find(destination(shape).start, 1));
    bool blocks =
        work.copy.to_pageable || (flags & COPY_BLOCKS && (!on_device || makes_copies_wait(from.start) ||
                                                          makes_copies_wait(destination(shape).start)));
    if (work.copy.from_pageable && !blocks) {
        work.size = extent(from, shape);
        work.bytes = entry_duplicate((void *)from.start, work.size);
    }
    stream_submit(stream, work);
    return blocks ? queue_wait(stream->last) : CUDA_SUCCESS;
}
