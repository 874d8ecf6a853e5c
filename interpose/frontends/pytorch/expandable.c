#include "interpose/frontends/pytorch/expandable.h"

#include "interpose/frontends/pytorch/allocate.h"
#include "interpose/frontends/pytorch/install.h"
#include "interpose/frontends/pytorch/methods.h"
#include "interpose/frontends/pytorch/segments.h"
#include "shim/hooks.h"

/* A made-up handle has this in its top bits, then its size, and its device in the bits below a page. */
#define MADE_UP (UINT64_C(0xcf) << 56)
#define SIZE_BITS ((UINT64_C(1) << 56) - DEVICE_PAGE)

/* A MemPool's own allocator makes the same calls at the same point, but from its own library. */
static bool is_allocators_call(void)
{
    return allocate_device() && install_owns_code(shim_call.caller);
}

bool expandable_reserve(CUdeviceptr *made, size_t size, CUresult *result)
{
    if (!is_allocators_call())
        return false;
    *made = segments_add(allocate_device(), size, allocate_owner());
    *result = *made ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    return true;
}

bool expandable_free(CUdeviceptr address)
{
    return segments_is_unbacked(address) && segments_find(address, true, &(struct segment){0});
}

/* This is how the allocator learns whether the machine has fabric handles, so it gets the driver's answer. */
static CUresult try_properties(const CUmemAllocationProp *properties)
{
    CUmemGenericAllocationHandle pages;
    if (properties->requestedHandleTypes != CU_MEM_HANDLE_TYPE_FABRIC)
        return CUDA_SUCCESS;
    CUresult result = driver.cuMemCreate(&pages, DEVICE_PAGE, properties, 0);
    return result == CUDA_SUCCESS ? driver.cuMemRelease(pages) : result;
}

bool expandable_create(CUmemGenericAllocationHandle *made, size_t size, const CUmemAllocationProp *properties,
                       CUresult *result)
{
    if (!is_allocators_call() || size & ~SIZE_BITS)
        return false;
    *result = try_properties(properties);
    if (*result == CUDA_SUCCESS && !allocate_may_grow(size))
        *result = CUDA_ERROR_OUT_OF_MEMORY;
    if (*result == CUDA_SUCCESS) {
        *made = MADE_UP | size | (uint64_t)allocate_device()->index;
        segments_count_reserved(allocate_device(), (int64_t)size);
    }
    return true;
}

bool expandable_is_made_up(CUmemGenericAllocationHandle pages)
{
    return (pages & ~(SIZE_BITS | (JOURNAL_MOST_DEVICES - 1))) == MADE_UP;
}

static const struct device *device_of(CUmemGenericAllocationHandle pages)
{
    return devices_at((int)(pages % JOURNAL_MOST_DEVICES));
}

bool expandable_release(CUmemGenericAllocationHandle pages)
{
    if (expandable_is_made_up(pages))
        segments_count_reserved(device_of(pages), -(int64_t)(pages & SIZE_BITS));
    return expandable_is_made_up(pages);
}

/* A segment that was reserved outside any allocation, as a restored one is, is real, and so must its pages
 * be. */
static CUresult map_real_pages(CUdeviceptr address, size_t size, const struct device *device)
{
    CUmemGenericAllocationHandle pages;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->index}};
    CUresult result = driver.cuMemCreate(&pages, size, &properties, 0);
    if (result != CUDA_SUCCESS)
        return result;
    result = driver.cuMemMap(address, size, 0, pages, 0);
    driver.cuMemRelease(pages); /* the mapping keeps them */
    return result;
}

bool expandable_map(CUdeviceptr address, size_t size, CUmemGenericAllocationHandle pages, CUresult *result)
{
    if (!expandable_is_made_up(pages))
        return false;
    *result = segments_is_unbacked(address) ? CUDA_SUCCESS : map_real_pages(address, size, device_of(pages));
    return true;
}

bool expandable_unmap(CUdeviceptr address)
{
    if (segments_is_unbacked(address))
        methods_shrink_segment(address);
    return segments_is_unbacked(address);
}
