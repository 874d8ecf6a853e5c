/* Stream-ordered allocation. */
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

#include <utlist.h>

/* Destroyed ones stay, for their buffers' sake. */
static struct pool *pools;

static struct pool *create(CUdevice device)
{
    struct pool *pool = handle_create(HANDLE_POOL, sizeof *pool);
    pool->device = device;
    pool->arena = buffer_create_arena(device, NULL, pool);
    pool->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    for (int reuse = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES;
         reuse < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; reuse++)
        pool->attributes[reuse] = 1;
    LL_PREPEND(pools, pool);
    return pool;
}

static struct device *device_with_pools(CUdevice ordinal)
{
    struct device *device = device_find(ordinal);
    if (device && !device->default_pool) {
        device->current_pool = device->default_pool = create(ordinal);
        device->graph_pool = create(ordinal);
    }
    return device;
}

void pool_trim_to_thresholds(void)
{
    struct pool *pool;
    LL_FOREACH (pools, pool)
        buffer_trim_arena(pool->arena, pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

/* The address is the graph's for as long as a node names it, and is live between its nodes. */
static CUresult allocate_for_graph(CUdeviceptr *made, size_t size, CUdevice device, struct stream *stream)
{
    struct buffer *buffer = buffer_allocate(device_with_pools(device)->graph_pool->arena, size);
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = buffer->range.start;
    buffer->of_graph = true;
    buffer->holds++;
    buffer_free(buffer, 0);
    return stream_submit(stream, (struct work){WORK_ALLOCATE, .buffer = buffer});
}

/* The real pool would split it at once. */
static bool has_pending_free(const struct pool *pool, const struct stream *stream, size_t size)
{
    const struct buffer *buffer = pool->pending;
    while (buffer && (buffer->freed_on != stream->id || buffer->range.size < size))
        buffer = buffer->next;
    return buffer != NULL;
}

static CUresult allocate(CUdeviceptr *made, size_t size, struct pool *pool, CUstream handle)
{
    struct stream *stream;
    CUresult result = made ? stream_find_for_work(handle, &stream) : CUDA_ERROR_INVALID_VALUE;
    if (!result && !stream->capture)
        result = capture_check_unsafe_call();
    if (result)
        return result;
    *made = 0;
    if (!size)
        return CUDA_SUCCESS;
    if (!pool)
        pool = device_with_pools(stream->context->device)->current_pool;
    if (stream->capture)
        return allocate_for_graph(made, size, pool->device, stream);
    struct buffer *buffer = buffer_reuse(pool, stream->id, size);
    buffer = buffer ? buffer : buffer_allocate(pool->arena, size);
    if (!buffer && has_pending_free(pool, stream, size) && !stream_wait(stream))
        buffer = buffer_allocate(pool->arena, size);
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = buffer->range.start;
    return CUDA_SUCCESS;
}

ENTRY_PT(cuMemAllocAsync, _ptsz, 11020, HEALTHY, (CUdeviceptr *, made), (size_t, size), (CUstream, stream))
{
    return allocate(made, size, NULL, stream);
}

ENTRY_PT(cuMemAllocFromPoolAsync, _ptsz, 11020, HEALTHY, (CUdeviceptr *, made), (size_t, size),
         (CUmemoryPool, handle), (CUstream, stream))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    return pool ? allocate(made, size, pool, stream) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY_PT(cuMemFreeAsync, _ptsz, 11020, HEALTHY, (CUdeviceptr, address), (CUstream, handle))
{
    struct stream *stream;
    CUresult result = stream_find_for_work(handle, &stream);
    if (!result && address && !stream->capture)
        result = capture_check_unsafe_call();
    if (result || !address)
        return result;
    struct buffer *buffer = buffer_find_freeable(address);
    if (!buffer || (stream->capture && !buffer->of_graph))
        return CUDA_ERROR_INVALID_VALUE;
    buffer->holds++;
    if (!buffer->of_graph)
        buffer_free(buffer, stream->id);
    return stream_submit(stream, (struct work){WORK_FREE, .buffer = buffer});
}

static CUresult get_pool(CUmemoryPool *found, CUdevice ordinal, bool current)
{
    struct device *device = device_with_pools(ordinal);
    if (!found || !device)
        return device ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_DEVICE;
    *found = (CUmemoryPool)(current ? device->current_pool : device->default_pool);
    return CUDA_SUCCESS;
}

ENTRY(cuDeviceGetDefaultMemPool, 11020, AFTER_INIT, (CUmemoryPool *, found), (CUdevice, device))
{
    return get_pool(found, device, false);
}

ENTRY(cuDeviceGetMemPool, 11020, AFTER_INIT, (CUmemoryPool *, found), (CUdevice, device))
{
    return get_pool(found, device, true);
}

ENTRY(cuDeviceSetMemPool, 11020, AFTER_INIT, (CUdevice, device), (CUmemoryPool, handle))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    if (!pool || pool->device != device)
        return CUDA_ERROR_INVALID_VALUE;
    device_with_pools(device)->current_pool = pool;
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolCreate, 11020, HEALTHY, (CUmemoryPool *, made), (const CUmemPoolProps *, properties))
{
    if (!made || !properties || properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE || properties->maxSize)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!device_find(properties->location.id))
        return CUDA_ERROR_INVALID_VALUE;
    *made = (CUmemoryPool)create(properties->location.id);
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolDestroy, 11020, AFTER_INIT, (CUmemoryPool, handle))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    struct device *device = pool ? device_with_pools(pool->device) : NULL;
    if (!device || pool == device->default_pool)
        return CUDA_ERROR_INVALID_VALUE;
    if (device->current_pool == pool)
        device->current_pool = device->default_pool;
    pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD] = 0;
    buffer_trim_arena(pool->arena, 0);
    handle_forget(pool);
    return CUDA_SUCCESS;
}

/* The reuse policies are ints, and the rest 64-bit counts. */
static size_t attribute_size(CUmemPool_attribute attribute)
{
    if (attribute < CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES ||
        attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return 0;
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t);
}

ENTRY(cuMemPoolGetAttribute, 11020, AFTER_INIT, (CUmemoryPool, handle), (CUmemPool_attribute, attribute),
      (void *, value))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    if (!pool || !value || !attribute_size(attribute))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(value, &pool->attributes[attribute], attribute_size(attribute));
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolSetAttribute, 11020, AFTER_INIT, (CUmemoryPool, handle), (CUmemPool_attribute, attribute),
      (void *, value))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    if (!pool || !value || !attribute_size(attribute))
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t number = 0;
    memcpy(&number, value, attribute_size(attribute));
    bool is_mark =
        attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    if (is_mark ? number != 0 : attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return CUDA_ERROR_INVALID_VALUE;
    pool->attributes[attribute] = is_mark ? pool->attributes[attribute - 1] : number;
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolSetAccess, 11020, HEALTHY, (CUmemoryPool, handle), (const CUmemAccessDesc *, access),
      (size_t, count))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    return pool ? mmu_set_access(pool->access, pool->device, access, count) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuMemPoolGetAccess, 11020, AFTER_INIT, (CUmemAccess_flags *, flags), (CUmemoryPool, handle),
      (CUmemLocation *, location))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    if (!flags || !pool || !location || !device_find(location->id))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = pool->access[location->id];
    return CUDA_SUCCESS;
}

ENTRY(cuMemPoolTrimTo, 11020, AFTER_INIT | UNSAFE, (CUmemoryPool, handle), (size_t, keep))
{
    struct pool *pool = handle_find(handle, HANDLE_POOL);
    if (pool)
        buffer_trim_arena(pool->arena, keep);
    return pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
