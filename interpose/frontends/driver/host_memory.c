/* Pinned and managed memory. The driver serves both, with room for a redzone after the buffer. */
#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/driver/recorded.h"

/* A closed library's memory is not the user's to mend. Without concurrent access, the host may not touch
 * managed memory while any kernel runs. */
static bool wants_redzone(size_t size, enum journal_memory memory)
{
    const struct context *context = call_context();
    if (!context || !size || size > SIZE_MAX / 2 || settings()->mode == MODE_RECORD || faults_happened())
        return false;
    return !sites_here()->in_vendor_library &&
           (memory == MEMORY_PINNED ||
            devices_attribute(context->device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS));
}

static CUresult allocate(CUresult (*real)(void *made, size_t size, unsigned flags), void *made, size_t size,
                         unsigned flags, enum journal_memory memory)
{
    bool has_room = wants_redzone(size, memory);
    CUresult result = real(made, size + (has_room ? FOREIGN_REDZONE : 0), flags);
    if (has_room && result == CUDA_ERROR_OUT_OF_MEMORY) {
        has_room = false;
        result = real(made, size, flags);
    }
    return recorded_add(result, made, (struct recorded){size, memory, .has_redzone = has_room});
}

static CUresult managed(void *made, size_t size, unsigned flags)
{
    return VIA->cuMemAllocManaged(made, size, flags);
}

static CUresult pinned(void *made, size_t size, unsigned flags)
{
    return VIA->cuMemHostAlloc(made, size, flags);
}

static CUresult plainly_pinned(void *made, size_t size, unsigned flags)
{
    (void)flags;
    return VIA->cuMemAllocHost_v2(made, size);
}

CUresult hook_cuMemAllocManaged(CUdeviceptr *made, size_t size, unsigned flags)
{
    return allocate(managed, made, size, flags, MEMORY_MANAGED);
}

/* The driver takes only a whole allocation, which it knows by another size. */
CUresult hook_cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags)
{
    lock_take(&main_lock);
    const struct journal_buffer *buffer = foreign_find(address);
    if (buffer && buffer->protection && buffer->address == address && buffer->size == size)
        size += FOREIGN_REDZONE;
    lock_drop(&main_lock);
    return VIA->cuStreamAttachMemAsync(stream, address, size, flags);
}

CUresult hook_cuMemAllocHost_v2(void **made, size_t size)
{
    return allocate(plainly_pinned, made, size, 0, MEMORY_PINNED);
}

/* The host reads write-combined memory a hundred times more slowly. */
CUresult hook_cuMemHostAlloc(void **made, size_t size, unsigned flags)
{
    CUresult result = allocate(pinned, made, size, flags, MEMORY_PINNED);
    if (result == CUDA_SUCCESS && size && flags & CU_MEMHOSTALLOC_WRITECOMBINED)
        foreign_never_watch((uintptr_t)*made);
    return result;
}

CUresult hook_cuMemHostRegister_v2(void *address, size_t size, unsigned flags)
{
    CUresult result = recorded_add(VIA->cuMemHostRegister_v2(address, size, flags), &address,
                                   (struct recorded){.size = size, .memory = MEMORY_PINNED});
    if (result == CUDA_SUCCESS && flags & CU_MEMHOSTREGISTER_IOMEMORY)
        foreign_never_watch((uintptr_t)address);
    return result;
}

CUresult hook_cuMemFreeHost(void *address)
{
    if (recorded_starts_at((uintptr_t)address, true))
        recorded_remove((uintptr_t)address, NULL);
    return VIA->cuMemFreeHost(address);
}

CUresult hook_cuMemHostUnregister(void *address)
{
    if (recorded_starts_at((uintptr_t)address, true))
        recorded_remove((uintptr_t)address, NULL);
    return VIA->cuMemHostUnregister(address);
}
