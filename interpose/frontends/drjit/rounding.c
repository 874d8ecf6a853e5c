#include "interpose/frontends/drjit/rounding.h"

#include "interpose/base/exceptions.h"
#include "interpose/base/numbers.h"
#include "interpose/frontends/drjit/pool.h"

enum {
    LARGEST_TILE = 4096
};

static uint64_t block_size(uint64_t array_size)
{
    return power_of_two_in(2 * at_least(array_size, NATIVE_LEAST_BLOCK) - 1);
}

CUresult rounding_copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    uint64_t array_size = pool_array_size(from);
    return drjit_native.cuMemcpyAsync(
        to, from, array_size && size == block_size(array_size) ? array_size : size, stream);
}

struct compression {
    void *state, *copy, *indices;
    const void *mask;
    uint32_t size, count;
};

static void compress_copy(void *data)
{
    struct compression *work = data;
    drjit_native.copy(work->state, work->copy, work->mask, work->size);
    work->count = drjit_native.compress(work->state, work->copy, work->size, work->indices);
}

static void free_copy(void *data)
{
    drjit_native.free(((struct compression *)data)->copy);
}

uint32_t rounding_compress(void *state, const void *mask, uint32_t size, void *indices)
{
    uint64_t array_size = pool_array_size((uintptr_t)mask), padded = round_up(size, LARGEST_TILE);
    if (!array_size || array_size >= padded)
        return drjit_native.compress(state, mask, size, indices);
    struct compression work = {state, pool_allocate(NATIVE_CUDA, padded, false), indices, mask, .size = size};
    exceptions_try_finally(compress_copy, free_copy, &work);
    return work.count;
}
