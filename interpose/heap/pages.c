#include "interpose/heap/pages.h"

CUresult pages_set_access(uint64_t address, uint64_t length, uint64_t changed, uint64_t allowed)
{
    CUmemAccessDesc changes[JOURNAL_MOST_DEVICES];
    size_t count = 0;
    for (int device = 0; device < devices_count(); device++)
        if (changed & devices_bit(device))
            changes[count++] =
                (CUmemAccessDesc){{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                  allowed & devices_bit(device) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                                : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    return count ? driver.cuMemSetAccess(address, length, changes, count) : CUDA_SUCCESS;
}

CUresult pages_map(const struct mapping *mapping, uint64_t address, uint64_t length, uint64_t *handle)
{
    const struct device *device = mapping->pool->device;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->index},
                                      .allocFlags.gpuDirectRDMACapable = device->can_rdma};
    /* The driver lets another process and the decompression engine use cuMemAlloc memory, but not a pool's.
     */
    if (mapping->pool->kind != POOL_STREAM_ORDERED && device->can_share)
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (mapping->pool->kind != POOL_STREAM_ORDERED && device->can_decompress)
        properties.allocFlags.usage = CU_MEM_CREATE_USAGE_HW_DECOMPRESS;
    CUmemGenericAllocationHandle pages;
    uint64_t devices = mapping->access | devices_bit(device->index);
    CUresult result = driver.cuMemCreate(&pages, length, &properties, 0);
    if (result != CUDA_SUCCESS)
        return result;
    *handle = pages;
    result = driver.cuMemMap(address, length, 0, pages, 0);
    if (result == CUDA_SUCCESS &&
        (result = pages_set_access(address, length, devices, devices)) != CUDA_SUCCESS)
        driver.cuMemUnmap(address, length);
    if (result != CUDA_SUCCESS)
        driver.cuMemRelease(pages);
    return result;
}

void pages_unmap(const struct mapping *mapping, uint64_t address, uint64_t length, uint64_t handle)
{
    struct context_scope scope;
    lock_take(&main_lock);
    struct context *context = contexts_on(mapping->pool->device);
    lock_drop(&main_lock);
    bool entered = contexts_enter(context, &scope);
    driver.cuMemUnmap(address, length);
    driver.cuMemRelease(handle);
    if (entered)
        contexts_leave(&scope);
}

void pages_count(struct heap *heap, struct pool *pool, uint64_t change)
{
    heap_on(heap, pool->device)->mapped += change;
    pool->mapped += change;
    if (pool->mapped > pool->most_mapped)
        pool->most_mapped = pool->mapped;
}
