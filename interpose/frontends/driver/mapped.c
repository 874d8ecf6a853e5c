/* Memory that the job maps for itself. It is recorded and passed through, unless it is PyTorch's allocator
 * that asks. */
#include "interpose/buffers/foreign.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/pytorch/expandable.h"
#include "interpose/frontends/pytorch/segments.h"
#include "interpose/lifecycle/lifecycle.h"

CUresult hook_cuMemAddressReserve(CUdeviceptr *made, size_t size, size_t alignment, CUdeviceptr wanted,
                                  unsigned long long flags)
{
    CUresult result;
    return expandable_reserve(made, size, &result)
               ? result
               : VIA->cuMemAddressReserve(made, size, alignment, wanted, flags);
}

CUresult hook_cuMemAddressFree(CUdeviceptr address, size_t size)
{
    return expandable_free(address) ? CUDA_SUCCESS : VIA->cuMemAddressFree(address, size);
}

CUresult hook_cuMemCreate(CUmemGenericAllocationHandle *made, size_t size,
                          const CUmemAllocationProp *properties, unsigned long long flags)
{
    CUresult result;
    shim_call.bytes = size;
    return expandable_create(made, size, properties, &result)
               ? result
               : VIA->cuMemCreate(made, size, properties, flags);
}

CUresult hook_cuMemRelease(CUmemGenericAllocationHandle pages)
{
    return expandable_release(pages) ? CUDA_SUCCESS : VIA->cuMemRelease(pages);
}

CUresult hook_cuMemExportToShareableHandle(void *made, CUmemGenericAllocationHandle pages,
                                           CUmemAllocationHandleType type, unsigned long long flags)
{
    return expandable_is_made_up(pages) ? CUDA_ERROR_NOT_SUPPORTED
                                        : VIA->cuMemExportToShareableHandle(made, pages, type, flags);
}

static void record(CUdeviceptr address, size_t size)
{
    int index = -1;
    const struct context *context = call_context();
    if (!context)
        return;
    driver.cuPointerGetAttribute(&index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    const struct device *device = devices_at(index) ? devices_at(index) : context->device;
    foreign_add((struct journal_buffer){.address = address,
                                        .size = size,
                                        .site = sites_here()->id,
                                        .context = (uint16_t)context->id,
                                        .device = (uint8_t)device->index,
                                        .memory = MEMORY_MAPPED});
    call_went_on();
}

CUresult hook_cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle pages,
                       unsigned long long flags)
{
    CUresult result;
    if (!expandable_map(address, size, pages, &result))
        result = VIA->cuMemMap(address, size, offset, pages, flags);
    if (result == CUDA_SUCCESS && !segments_is_unbacked(address))
        record(address, size);
    return result;
}

/* Natively it would not be mapped memory. */
static bool is_in_heap(CUdeviceptr address)
{
    lock_take(&main_lock);
    bool found = heap_find(job_heap, address, &(struct heap_buffer){0});
    lock_drop(&main_lock);
    return found;
}

CUresult hook_cuMemUnmap(CUdeviceptr address, size_t size)
{
    if (is_in_heap(address))
        return CUDA_ERROR_INVALID_VALUE;
    if (expandable_unmap(address))
        return CUDA_SUCCESS;
    CUresult result = VIA->cuMemUnmap(address, size);
    if (result == CUDA_SUCCESS && lifecycle_started())
        foreign_remove(address, size, sites_here()->id, 0);
    return result;
}

CUresult hook_cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count)
{
    if (segments_is_unbacked(address))
        return CUDA_SUCCESS;
    if (is_in_heap(address))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = VIA->cuMemSetAccess(address, size, access, count);
    for (size_t i = 0; result == CUDA_SUCCESS && lifecycle_started() && i < count; i++)
        if (access[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE && devices_at(access[i].location.id))
            foreign_set_access(address, size, access[i].location.id,
                               access[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE);
    return result;
}
