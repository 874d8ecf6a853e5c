#include "interpose/launches/arguments.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_EXTRAS = 8
};

OFF_PATH static void gather_extra(struct arguments *arguments, void **extra)
{
    const void *buffer = NULL;
    size_t size = 0;
    for (int i = 0; i < MOST_EXTRAS && extra[0] != CU_LAUNCH_PARAM_END; i++, extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            size = *(const size_t *)extra[1];
        else
            return;
    if (buffer && size <= ARGUMENTS_MOST_BYTES) {
        arguments->bytes = buffer;
        arguments->size = (uint32_t)size;
    }
}

/* The usual sizes need no call. */
static void copy_parameter(char *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        memcpy(to, from, size);
}

void arguments_gather(struct arguments *arguments, const struct kernel *kernel, void **params, void **extra)
{
    arguments->bytes = arguments->spill = NULL;
    arguments->size = 0;
    if (UNLIKELY(extra && !params))
        gather_extra(arguments, extra);
    if (UNLIKELY(!params || !kernel || !kernel->size))
        return;
    if (kernel->count == 1 && kernel->parameters->size == kernel->size && *params) {
        arguments->bytes = *params; /* one struct, often of kilobytes, as matrix products have */
        arguments->size = kernel->size;
        return;
    }
    char *bytes = LIKELY(kernel->size <= sizeof arguments->storage)
                      ? arguments->storage
                      : (arguments->spill = malloc(kernel->size));
    if (!bytes)
        return;
    memset(bytes, 0, kernel->size);
    for (const struct journal_parameter *parameter = kernel->parameters, *end = parameter + kernel->count;
         parameter < end && *params; parameter++)
        copy_parameter(bytes + parameter->offset, *params++, parameter->size);
    arguments->bytes = bytes;
    arguments->size = kernel->size;
}

void arguments_release(struct arguments *arguments)
{
    if (UNLIKELY(arguments->spill))
        free(arguments->spill);
}

uint64_t arguments_extent(uint64_t width, uint64_t height, uint64_t depth, uint64_t pitch,
                          uint64_t layer_height)
{
    uint64_t rows, bytes;
    if (!width || !height || !depth)
        return 0;
    bool overflows = __builtin_mul_overflow(depth - 1, layer_height, &rows) ||
                     __builtin_add_overflow(rows, height - 1, &rows) ||
                     __builtin_mul_overflow(rows, pitch, &bytes) ||
                     __builtin_add_overflow(bytes, width, &bytes);
    return overflows ? UINT64_MAX : bytes;
}

/* A pitch or layer height of 0 means "as the copy's own". */
static void one_side(const CUDA_MEMCPY3D *copy, CUmemorytype type, uint64_t base, const size_t origin[3],
                     uint64_t pitch, uint64_t layer_height, uint64_t *start, uint64_t *length)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return;
    pitch = pitch ? pitch : copy->WidthInBytes;
    layer_height = layer_height ? layer_height : copy->Height;
    *start = base + (origin[2] * layer_height + origin[1]) * pitch + origin[0];
    *length = arguments_extent(copy->WidthInBytes, copy->Height, copy->Depth, pitch, layer_height);
}

struct journal_copy arguments_of_copy(const CUDA_MEMCPY3D *copy)
{
    struct journal_copy ranges = {0};
    if (!copy)
        return ranges;
    one_side(copy, copy->dstMemoryType,
             copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice,
             (size_t[]){copy->dstXInBytes, copy->dstY, copy->dstZ}, copy->dstPitch, copy->dstHeight,
             &ranges.to, &ranges.to_length);
    one_side(copy, copy->srcMemoryType,
             copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice,
             (size_t[]){copy->srcXInBytes, copy->srcY, copy->srcZ}, copy->srcPitch, copy->srcHeight,
             &ranges.from, &ranges.from_length);
    return ranges;
}

struct journal_copy arguments_of_memset(const CUDA_MEMSET_NODE_PARAMS *memset)
{
    uint64_t width;
    if (__builtin_mul_overflow(memset->width, memset->elementSize, &width))
        width = UINT64_MAX;
    return (struct journal_copy){.to = memset->dst,
                                 .to_length = arguments_extent(width, memset->height, 1, memset->pitch, 0)};
}
