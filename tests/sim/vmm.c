/* Virtual memory management. None of it waits for queued work, and all of it is allowed in a capture. */
#include "tests/sim/memory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct physical {
    struct handle handle;
    CUmemAllocationProp properties;
    uint64_t size;
    uint8_t *bytes;
    int handles, views;
    int file; /* what holds the bytes once another process may see them; else -1 */
};

struct view {
    struct mapping mapping;
    struct physical *physical;
    uint8_t access[DEVICE_LIMIT];
};

static void *reservations;

const struct range *vmm_find_reservation(uint64_t address)
{
    return range_find(&reservations, address, 1);
}

static struct physical *find_physical(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = handle_find((void *)handle, HANDLE_PHYSICAL);
    return physical && physical->handles ? physical : NULL;
}

static void release_if_unused(struct physical *physical)
{
    if (physical->handles || physical->views)
        return;
    range_release((uint64_t)physical->bytes, physical->size);
    device_give_back(physical->properties.location.id, physical->size);
    if (physical->file >= 0)
        close(physical->file);
    handle_destroy(physical);
}

static struct view *find_view(uint64_t address)
{
    struct mapping *mapping = mmu_find(address, 1);
    return mapping && mapping->kind == MAPPING_VMM ? (struct view *)mapping : NULL;
}

static bool is_whole_views(uint64_t address, uint64_t size)
{
    uint64_t covered = 0;
    while (covered < size) {
        const struct view *view = find_view(address + covered);
        if (!view || view->mapping.range.start != address + covered)
            return false;
        covered += view->mapping.range.size;
    }
    return size && covered == size;
}

ENTRY(cuMemGetAllocationGranularity, 10020, AFTER_INIT, (size_t *, granularity),
      (const CUmemAllocationProp *, properties), (IGNORED CUmemAllocationGranularity_flags, option))
{
    GIVE(granularity, PAGE);
    return granularity && properties ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuMemAddressReserve, 10020, AFTER_INIT, (CUdeviceptr *, made), (size_t, size), (size_t, alignment),
      (CUdeviceptr, hint), (unsigned long long, flags))
{
    if (!made || !size || size % PAGE || alignment & (alignment - 1) || hint % PAGE || flags)
        return CUDA_ERROR_INVALID_VALUE;
    struct range range = {range_reserve(size, alignment > PAGE ? alignment : PAGE, hint), size};
    if (!range.start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    range_add(&reservations, entry_duplicate(&range, sizeof range));
    *made = range.start;
    return CUDA_SUCCESS;
}

ENTRY(cuMemAddressFree, 10020, AFTER_INIT, (CUdeviceptr, address), (size_t, size))
{
    struct range *range = range_find(&reservations, address, 1);
    if (!range || range->start != address || range->size != size || mmu_find(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    range_remove(&reservations, range);
    range_release(address, size);
    free(range);
    return CUDA_SUCCESS;
}

static CUresult create(CUmemGenericAllocationHandle *made, size_t size, const CUmemAllocationProp *properties)
{
    if (!device_take(properties->location.id, size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    uint8_t *bytes = range_back(size);
    if (!bytes) {
        device_give_back(properties->location.id, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct physical *physical = handle_create(HANDLE_PHYSICAL, sizeof *physical);
    *physical = (struct physical){physical->handle, *properties, size, bytes, .handles = 1, .file = -1};
    *made = (CUmemGenericAllocationHandle)physical;
    return CUDA_SUCCESS;
}

ENTRY(cuMemCreate, 10020, HEALTHY, (CUmemGenericAllocationHandle *, made), (size_t, size),
      (const CUmemAllocationProp *, properties), (unsigned long long, flags))
{
    if (!made || !size || size % PAGE || !properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!device_find(properties->location.id))
        return CUDA_ERROR_INVALID_DEVICE;
    return create(made, size, properties);
}

ENTRY(cuMemRelease, 10020, AFTER_INIT, (CUmemGenericAllocationHandle, handle))
{
    struct physical *physical = find_physical(handle);
    if (!physical)
        return CUDA_ERROR_INVALID_VALUE;
    physical->handles--;
    release_if_unused(physical);
    return CUDA_SUCCESS;
}

ENTRY(cuMemMap, 10020, HEALTHY, (CUdeviceptr, address), (size_t, size), (size_t, offset),
      (CUmemGenericAllocationHandle, handle), (unsigned long long, flags))
{
    struct physical *physical = find_physical(handle);
    const struct range *reserved = vmm_find_reservation(address);
    if (!physical || !reserved || address % PAGE || !size || size % PAGE || flags ||
        size > reserved->start + reserved->size - address || mmu_find(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    if (offset || size != physical->size)
        return CUDA_ERROR_NOT_SUPPORTED;
    struct view *view = entry_allocate(sizeof *view);
    view->mapping = (struct mapping){{address, size},
                                     MAPPING_VMM,
                                     physical->bytes,
                                     .device = physical->properties.location.id,
                                     .access = view->access,
                                     .rdma = physical->properties.allocFlags.gpuDirectRDMACapable,
                                     .handle_types = physical->properties.requestedHandleTypes};
    view->physical = physical;
    physical->views++;
    mmu_add(&view->mapping);
    return CUDA_SUCCESS;
}

ENTRY(cuMemUnmap, 10020, AFTER_INIT, (CUdeviceptr, address), (size_t, size))
{
    if (!is_whole_views(address, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (struct view *view; (view = (struct view *)mmu_find(address, size));) {
        mmu_remove(&view->mapping);
        view->physical->views--;
        release_if_unused(view->physical);
        free(view);
    }
    return CUDA_SUCCESS;
}

ENTRY(cuMemSetAccess, 10020, HEALTHY, (CUdeviceptr, address), (size_t, size),
      (const CUmemAccessDesc *, access), (size_t, count))
{
    CUresult result = is_whole_views(address, size) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (uint64_t done = 0; done < size && !result;) {
        struct view *view = (struct view *)mmu_find(address + done, 1);
        result = mmu_set_access(view->access, view->mapping.device, access, count);
        done += view->mapping.range.size;
    }
    return result;
}

ENTRY(cuMemGetAccess, 10020, AFTER_INIT, (unsigned long long *, flags), (const CUmemLocation *, location),
      (CUdeviceptr, address))
{
    const struct view *view = find_view(address);
    if (!flags || !(view || buffer_find(address)) || !location || !device_find(location->id))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = view ? view->access[location->id] : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

ENTRY(cuMemRetainAllocationHandle, 11000, AFTER_INIT, (CUmemGenericAllocationHandle *, handle),
      (void *, address))
{
    struct view *view = find_view((uint64_t)address);
    if (!handle || !view)
        return CUDA_ERROR_INVALID_VALUE;
    view->physical->handles++;
    *handle = (CUmemGenericAllocationHandle)view->physical;
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetAllocationPropertiesFromHandle, 10020, AFTER_INIT, (CUmemAllocationProp *, properties),
      (CUmemGenericAllocationHandle, handle))
{
    const struct physical *physical = find_physical(handle);
    if (!properties || !physical)
        return CUDA_ERROR_INVALID_VALUE;
    *properties = physical->properties;
    return CUDA_SUCCESS;
}

ENTRY(cuMemExportToShareableHandle, 10020, HEALTHY, (void *, descriptor),
      (CUmemGenericAllocationHandle, handle), (CUmemAllocationHandleType, type), (unsigned long long, flags))
{
    struct physical *physical = find_physical(handle);
    if (!descriptor || !physical || flags || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ||
        !(physical->properties.requestedHandleTypes & type))
        return CUDA_ERROR_INVALID_VALUE;
    if (physical->file < 0)
        physical->file = range_share(physical->bytes, physical->size);
    *(int *)descriptor = fcntl(physical->file, F_DUPFD_CLOEXEC, 0);
    return *(int *)descriptor < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

/* The memory is taken to be device 0's. */
ENTRY(cuMemImportFromShareableHandle, 10020, HEALTHY, (CUmemGenericAllocationHandle *, made),
      (void *, descriptor), (CUmemAllocationHandleType, type))
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, type,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    struct stat status;
    if (!made || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ||
        fstat((int)(intptr_t)descriptor, &status) != 0 || !status.st_size || status.st_size % PAGE)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = create(made, status.st_size, &properties);
    if (result)
        return result;
    struct physical *physical = find_physical(*made);
    physical->file = fcntl((int)(intptr_t)descriptor, F_DUPFD_CLOEXEC, 0);
    return range_back_by_file(physical->bytes, physical->size, physical->file) ? CUDA_SUCCESS
                                                                               : CUDA_ERROR_OPERATING_SYSTEM;
}
