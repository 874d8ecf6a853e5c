/* Memory that the host and every device share: pinned, registered and managed. It goes with its context. */
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

#include <utlist.h>

struct shared {
    struct mapping mapping;
    struct shared *prev, *next;
};

static struct shared *all;

static CUresult share(void *bytes, size_t size, enum mapping_kind kind)
{
    struct context *context = context_owner();
    struct shared *shared = entry_allocate(sizeof *shared);
    shared->mapping = (struct mapping){{(uint64_t)bytes, size},
                                       kind,
                                       bytes,
                                       .device = context->device,
                                       .context = context,
                                       .sync_memops = kind == MAPPING_MANAGED};
    if (!mmu_add(&shared->mapping)) {
        free(shared);
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    }
    DL_APPEND(all, shared);
    return CUDA_SUCCESS;
}

static void release(struct shared *shared)
{
    mmu_remove(&shared->mapping);
    if (shared->mapping.kind != MAPPING_REGISTERED)
        range_release(shared->mapping.range.start, shared->mapping.range.size);
    DL_DELETE(all, shared);
    free(shared);
}

void host_release_context(const struct context *context)
{
    struct shared *shared, *following;
    DL_FOREACH_SAFE (all, shared, following)
        if (shared->mapping.context == context)
            release(shared);
}

static struct shared *find(uint64_t address, enum mapping_kind kind)
{
    struct mapping *mapping = mmu_find(address, 1);
    return mapping && mapping->kind == kind && mapping->range.start == address ? (struct shared *)mapping
                                                                               : NULL;
}

CUresult host_free(uint64_t address, enum mapping_kind kind)
{
    struct shared *shared = find(address, kind);
    if (!shared)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = queue_wait_device(shared->mapping.device);
    if (!result && (shared = find(address, kind)))
        release(shared);
    return result;
}

static CUresult allocate(void **made, size_t size, enum mapping_kind kind)
{
    if (!made || !size)
        return CUDA_ERROR_INVALID_VALUE;
    *made = range_back(size);
    return *made ? share(*made, size, kind) : CUDA_ERROR_OUT_OF_MEMORY;
}

ENTRY(cuMemAllocHost_v2, 3020, IN_CONTEXT | UNSAFE, (void **, made), (size_t, size))
{
    return allocate(made, size, MAPPING_PINNED);
}

ENTRY(cuMemHostAlloc, 2020, IN_CONTEXT | UNSAFE, (void **, made), (size_t, size), (IGNORED unsigned, flags))
{
    return allocate(made, size, MAPPING_PINNED);
}

ENTRY(cuMemAllocManaged, 6000, IN_CONTEXT | UNSAFE, (CUdeviceptr *, made), (size_t, size), (unsigned, flags))
{
    if (!made || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    void *bytes = NULL;
    CUresult result = allocate(&bytes, size, MAPPING_MANAGED);
    *made = (CUdeviceptr)bytes;
    return result;
}

ENTRY(cuMemFreeHost, 2000, HEALTHY | UNSAFE, (void *, address))
{
    return address ? host_free((uint64_t)address, MAPPING_PINNED) : CUDA_SUCCESS;
}

ENTRY(cuMemHostRegister_v2, 6050, IN_CONTEXT | UNSAFE, (void *, address), (size_t, size),
      (IGNORED unsigned, flags))
{
    return address && size ? share(address, size, MAPPING_REGISTERED) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuMemHostUnregister, 4000, HEALTHY | UNSAFE, (void *, address))
{
    if (!find((uint64_t)address, MAPPING_REGISTERED))
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return host_free((uint64_t)address, MAPPING_REGISTERED);
}

/* These two accept memory that the job has mapped on a device. */
ENTRY(cuMemHostGetDevicePointer_v2, 3020, IN_CONTEXT, (CUdeviceptr *, found), (void *, address),
      (unsigned, flags))
{
    const struct mapping *mapping = mmu_find((uint64_t)address, 1);
    if (!found || flags || !mapping || mapping->kind == MAPPING_BLOCK)
        return CUDA_ERROR_INVALID_VALUE;
    *found = (CUdeviceptr)address;
    return CUDA_SUCCESS;
}

ENTRY(cuMemHostGetFlags, 2030, IN_CONTEXT, (unsigned *, flags), (void *, address))
{
    const struct mapping *mapping = mmu_find((uint64_t)address, 1);
    if (!flags || !mapping || mapping->kind == MAPPING_BLOCK)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

/* The calls below change only where managed memory lies, which nothing here can tell. */
static CUresult only_for_managed(CUdeviceptr address, size_t size)
{
    const struct mapping *mapping = mmu_find(address, 1);
    bool managed = mapping && mapping->kind == MAPPING_MANAGED && mmu_holds(address, size);
    return managed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuMemAdvise, 8000, HEALTHY, (CUdeviceptr, address), (size_t, size), (IGNORED CUmem_advise, advice),
      (IGNORED CUdevice, device))
{
    return only_for_managed(address, size);
}

ENTRY(cuMemAdvise_v2, 12020, HEALTHY, (CUdeviceptr, address), (size_t, size), (IGNORED CUmem_advise, advice),
      (IGNORED CUmemLocation, location))
{
    return only_for_managed(address, size);
}

ENTRY_PT(cuMemPrefetchAsync_v2, _ptsz, 12020, HEALTHY, (CUdeviceptr, address), (size_t, size),
         (IGNORED CUmemLocation, location), (IGNORED unsigned, flags), (IGNORED CUstream, stream))
{
    return only_for_managed(address, size);
}

ENTRY_PT(cuStreamAttachMemAsync, _ptsz, 6000, HEALTHY, (IGNORED CUstream, stream), (CUdeviceptr, address),
         (size_t, size), (IGNORED unsigned, flags))
{
    const struct buffer *buffer = buffer_find(address);
    return buffer && size && size != buffer->size ? CUDA_ERROR_INVALID_VALUE : only_for_managed(address, 1);
}
