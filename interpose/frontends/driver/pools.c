/* The driver's pools count our buffers as their own, and pass their access on to them. */
#include "interpose/base/lock.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/heap/heap.h"
#include "interpose/lifecycle/lifecycle.h"

static const struct device *device_if_servable(const CUmemPoolProps *properties)
{
    bool plain = properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                 properties->handleTypes == CU_MEM_HANDLE_TYPE_NONE &&
                 properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && !properties->maxSize &&
                 !properties->usage;
    return plain ? devices_at(properties->location.id) : NULL;
}

CUresult hook_cuMemPoolCreate(CUmemoryPool *made, const CUmemPoolProps *properties)
{
    CUresult result = VIA->cuMemPoolCreate(made, properties);
    if (result == CUDA_SUCCESS && lifecycle_start() && device_if_servable(properties))
        heap_add_pool(job_heap, *made, device_if_servable(properties));
    return result;
}

CUresult hook_cuMemPoolDestroy(CUmemoryPool handle)
{
    CUresult result = VIA->cuMemPoolDestroy(handle);
    struct pool *pool = result == CUDA_SUCCESS && handle ? heap_find_pool(job_heap, handle) : NULL;
    if (pool)
        heap_release_pool(pool);
    return result;
}

CUresult hook_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    CUresult result = VIA->cuMemPoolGetAttribute(handle, attribute, value);
    const struct pool *pool = result == CUDA_SUCCESS ? call_pool(handle) : NULL;
    if (!pool)
        return result;
    lock_take(&main_lock);
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *(cuuint64_t *)value += pool->used;
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        *(cuuint64_t *)value += pool->most_used;
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        *(cuuint64_t *)value += pool->mapped;
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        *(cuuint64_t *)value += pool->most_mapped;
    lock_drop(&main_lock);
    return result;
}

CUresult hook_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    CUresult result = VIA->cuMemPoolSetAttribute(handle, attribute, value);
    struct pool *pool = result == CUDA_SUCCESS && lifecycle_start() ? call_pool(handle) : NULL;
    lock_take(&main_lock);
    if (pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->release_threshold = *(cuuint64_t *)value;
    else if (pool && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        pool->most_used = pool->used;
    else if (pool && attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        pool->most_mapped = pool->mapped;
    lock_drop(&main_lock);
    return result;
}

CUresult hook_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *changes, size_t count)
{
    CUresult result = VIA->cuMemPoolSetAccess(handle, changes, count);
    struct pool *pool = result == CUDA_SUCCESS && lifecycle_start() ? call_pool(handle) : NULL;
    if (!pool)
        return result;
    lock_take(&main_lock);
    uint64_t access = pool->access;
    lock_drop(&main_lock);
    for (const CUmemAccessDesc *change = changes; change < changes + count; change++) {
        uint64_t bit = change->location.type == CU_MEM_LOCATION_TYPE_DEVICE && devices_at(change->location.id)
                           ? devices_bit(change->location.id)
                           : 0;
        access = change->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ? access & ~bit : access | bit;
    }
    heap_set_access(job_heap, pool, access);
    return result;
}

CUresult hook_cuMemPoolTrimTo(CUmemoryPool handle, size_t keep)
{
    CUresult result = VIA->cuMemPoolTrimTo(handle, keep);
    const struct pool *pool = result == CUDA_SUCCESS ? call_pool(handle) : NULL;
    lock_take(&main_lock);
    bool over = pool && pool->mapped > keep;
    lock_drop(&main_lock);
    if (over)
        heap_trim(job_heap, pool, TRIM_AT_ONCE);
    return result;
}
