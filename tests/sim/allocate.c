/* cuMemAlloc and its relatives. */
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

static CUresult allocate(CUdeviceptr *made, size_t size)
{
    if (!made || !size)
        return CUDA_ERROR_INVALID_VALUE;
    struct buffer *buffer = buffer_allocate(context_owner()->arena, size);
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = buffer->range.start;
    return CUDA_SUCCESS;
}

ENTRY(cuMemAlloc_v2, 3020, IN_CONTEXT | UNSAFE, (CUdeviceptr *, made), (size_t, size))
{
    return allocate(made, size);
}

ENTRY(cuMemAllocPitch_v2, 3020, IN_CONTEXT | UNSAFE, (CUdeviceptr *, made), (size_t *, pitch),
      (size_t, width), (size_t, height), (unsigned, element))
{
    if (!pitch || (element != 4 && element != 8 && element != 16))
        return CUDA_ERROR_INVALID_VALUE;
    size_t size;
    *pitch = range_round_up(width, 512);
    return __builtin_mul_overflow(*pitch, height, &size) ? CUDA_ERROR_OUT_OF_MEMORY : allocate(made, size);
}

ENTRY(cuMemFree_v2, 3020, HEALTHY | UNSAFE, (CUdeviceptr, address))
{
    if (!address)
        return CUDA_SUCCESS;
    if (!buffer_find_freeable(address))
        return host_free(address, MAPPING_MANAGED);
    CUresult result =
        buffer_find(address)->pool ? CUDA_SUCCESS : queue_wait_device(mmu_find(address, 1)->device);
    if (result)
        return result;
    struct buffer *buffer = buffer_find_freeable(address);
    if (!buffer || !buffer->live)
        return CUDA_ERROR_INVALID_VALUE;
    buffer_free(buffer, 0);
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetInfo_v2, 3020, IN_CONTEXT, (size_t *, available), (size_t *, total))
{
    GIVE(available, settings.memory - device_find(context_owner()->device)->used);
    GIVE(total, settings.memory);
    return CUDA_SUCCESS;
}
