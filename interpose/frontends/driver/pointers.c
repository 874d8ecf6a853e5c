/* Questions about the heap's memory, in this process or imported from another, get the answers that the
 * driver gives for its own (driver 580). */
#include "interpose/frontends/driver/pointers.h"

#include "interpose/base/log.h"
#include "interpose/base/numbers.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/pytorch/pytorch.h"
#include "interpose/frontends/pytorch/segments.h"
#include "interpose/ipc/ipc.h"

/* Keeps our buffer ids apart from the driver's. */
#define OUR_IDS (UINT64_C(1) << 62)
enum {
    NOWHERE = 1, /* what the driver is asked about in place of an address that no live buffer holds */
    TEXTURE_ALIGNMENT = 512
};

atomic_bool pointers_any_sync_memops;

struct pointer {
    bool ours, live, sync_memops;
    bool plain; /* natively from cuMemAlloc, in this process */
    struct journal_buffer buffer;
    const struct context *context;
    const void *pool;
    uint64_t true_size; /* of a buffer that is the driver's, but for our redzone after it; else 0 */
    CUdeviceptr asked;  /* what to ask the driver about */
};

/* The address just past a tensor is valid inside a framework's pool, and empty views have it. */
static void describe_own(struct pointer *pointer, const struct heap_buffer *answer, CUdeviceptr address)
{
    const struct journal_buffer *buffer = &answer->record;
    bool in_pool = answer->pool->kind == POOL_TENSORS || heap_stands_in(job_heap);
    pointer->live = (!buffer->died || answer->excused) && address - buffer->address < buffer->size + in_pool;
    pointer->sync_memops = answer->sync_memops;
    pointer->plain = buffer->memory == MEMORY_PLAIN;
    pointer->buffer = *buffer;
    pointer->context = pointer->plain ? contexts_by_id(buffer->context) : NULL;
    pointer->pool = answer->pool->handle;
}

OFF_PATH static void describe_imported(struct pointer *pointer, const struct imported *imported,
                                       CUdeviceptr address) REQUIRES(main_lock)
{
    const struct journal_buffer *buffer = foreign_find(address);
    buffer = buffer ? buffer : foreign_find(address - 1);
    pointer->live = buffer != NULL;
    pointer->sync_memops = imported->sync_memops;
    pointer->buffer = buffer ? *buffer : pointer->buffer;
    pointer->context = imported->context;
}

static void describe_foreign(struct pointer *pointer, CUdeviceptr address) REQUIRES(main_lock)
{
    const struct journal_buffer *buffer = foreign_find(address);
    if (buffer && buffer->protection)
        pointer->true_size = buffer->size;
}

HOT_PATH static struct pointer look_up(CUdeviceptr address) EXCLUDES(main_lock)
{
    struct pointer pointer = {.ours = true, .asked = address};
    struct heap_buffer answer;
    const struct imported *imported;
    lock_take(&main_lock);
    if (heap_find(job_heap, address, &answer))
        describe_own(&pointer, &answer, address);
    else if ((imported = ipc_find(address)))
        describe_imported(&pointer, imported, address);
    else if (!(pointer.ours = heap_has_reserved(job_heap, address)))
        describe_foreign(&pointer, address);
    lock_drop(&main_lock);
    if (pointer.ours)
        pointer.asked =
            pointer.live ? at_most(address, pointer.buffer.address + pointer.buffer.size - 1) : NOWHERE;
    return pointer;
}

/* A pool's buffer does not make a copy between two device buffers wait (driver 580). */
OFF_PATH bool pointers_has_sync_memops(CUdeviceptr address, CUdeviceptr other_end)
{
    struct pointer pointer = look_up(address);
    return pointer.live && pointer.sync_memops && !(pointer.pool && look_up(other_end).live);
}

static void set_sync_memops(CUdeviceptr address, bool on) EXCLUDES(main_lock)
{
    pointers_any_sync_memops |= on;
    lock_take(&main_lock);
    struct imported *imported = ipc_find(address);
    if (imported)
        imported->sync_memops = on;
    else
        heap_set_sync_memops(job_heap, address, on);
    lock_drop(&main_lock);
}

static void give_32(void *value, uint32_t number)
{
    memcpy(value, &number, sizeof number);
}

static void give_64(void *value, uint64_t number)
{
    memcpy(value, &number, sizeof number);
}

static void correct(const struct pointer *pointer, CUpointer_attribute attribute, CUdeviceptr address,
                    void *value)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        give_64(value, pointer->context ? (uintptr_t)pointer->context->handle : 0);
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        if (memcmp(value, &pointer->asked, sizeof pointer->asked) == 0)
            give_64(value, address);
        break;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        give_32(value, pointer->sync_memops);
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        give_64(value, OUR_IDS | pointer->buffer.id);
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        give_32(value, pointer->plain);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        give_64(value, pointer->buffer.address);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        give_64(value, pointer->buffer.size);
        break;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        give_64(value, CU_MEM_HANDLE_TYPE_NONE);
        break;
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        if (!pointer->plain)
            give_32(value, false);
        break;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        if (!call_context())
            give_32(value, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        give_64(value, (uintptr_t)pointer->pool);
        break;
    default:
        break;
    }
}

static bool is_on_current_device(CUdeviceptr address) EXCLUDES(main_lock)
{
    CUcontext handle = NULL;
    if (UNLIKELY(driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS))
        return false;
    lock_take(&main_lock);
    const struct context *context = contexts_known(handle);
    bool is_there = context && heap_is_live_on(job_heap, address, context->device);
    lock_drop(&main_lock);
    return is_there;
}

/* Asking for tokens sets SYNC_MEMOPS. The driver would do that to our whole mapping, and for good. */
OFF_PATH static CUresult ask_driver(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    if (pointer.live && value && attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS) {
        CUDA_POINTER_ATTRIBUTE_P2P_TOKENS *tokens = value;
        tokens->p2pToken = tokens->vaSpaceToken = 0;
        set_sync_memops(address, true);
        return CUDA_SUCCESS;
    }
    CUresult result = VIA->cuPointerGetAttribute(value, attribute, pointer.asked);
    if (result == CUDA_SUCCESS && pointer.live)
        correct(&pointer, attribute, address, value);
    else if (result == CUDA_SUCCESS && pointer.true_size && attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        give_64(value, pointer.true_size);
    return result;
}

/* Triton asks for the device pointer of each argument of each launch. The driver would search all our
 * mappings, where natively it has a few segments, and then give the address back. */
HOT_PATH CUresult hook_cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER || !value || faults_happened() ||
        !is_on_current_device(address))
        return ask_driver(value, attribute, address);
    give_64(value, address);
    return CUDA_SUCCESS;
}

/* This one takes an address that it does not know for the host's. */
OFTEN CUresult hook_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                           CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuPointerGetAttributes(count, attributes, values, pointer.asked);
    for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++)
        if (pointer.live)
            correct(&pointer, attributes[i], address, values[i]);
        else if (pointer.ours && attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER)
            give_64(values[i], address);
        else if (pointer.true_size && attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            give_64(values[i], pointer.true_size);
    return result;
}

CUresult hook_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    if (!pointer.live || !value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return VIA->cuPointerSetAttribute(value, attribute, pointer.ours ? NOWHERE : address);
    if (call_is_forbidden_by_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    set_sync_memops(address, *(const unsigned char *)value != 0);
    return CUDA_SUCCESS;
}

CUresult hook_cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuMemGetAddressRange_v2(start, size, pointer.asked);
    if (result == CUDA_SUCCESS && pointer.live && start)
        *start = pointer.buffer.address;
    if (result == CUDA_SUCCESS && size && (pointer.live || pointer.true_size))
        *size = pointer.live ? pointer.buffer.size : pointer.true_size;
    return result;
}

/* The next two are for mapped memory, which natively this is not. */
CUresult hook_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    return look_up((uintptr_t)address).ours ? CUDA_ERROR_INVALID_VALUE
                                            : VIA->cuMemRetainAllocationHandle(handle, address);
}

CUresult hook_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuMemGetAccess(flags, location, pointer.asked);
    if (result == CUDA_SUCCESS && pointer.live)
        *flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return result;
}

/* The driver takes any mapped memory for the host's in these two (driver 580). */
static void *unless_ours(void *address)
{
    return look_up((uintptr_t)address).ours ? (void *)NOWHERE : address;
}

CUresult hook_cuMemHostGetFlags(unsigned *flags, void *address)
{
    return VIA->cuMemHostGetFlags(flags, unless_ours(address));
}

/* A kernel may then write the buffer through a pointer that no launch shows. */
CUresult hook_cuMemHostGetDevicePointer_v2(CUdeviceptr *found, void *address, unsigned flags)
{
    foreign_never_watch((uintptr_t)address);
    return VIA->cuMemHostGetDevicePointer_v2(found, unless_ours(address), flags);
}

/* A buffer cannot be moved, so the job can only be told which option helps. */
CUresult hook_cuTexObjectCreate(CUtexObject *made, const CUDA_RESOURCE_DESC *resource,
                                const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view)
{
    CUresult result = VIA->cuTexObjectCreate(made, resource, texture, view);
    if (result == CUDA_SUCCESS || !resource ||
        (resource->resType != CU_RESOURCE_TYPE_LINEAR && resource->resType != CU_RESOURCE_TYPE_PITCH2D))
        return result;
    CUdeviceptr address = resource->res.linear.devPtr; /* both forms begin with it */
    struct pointer pointer = look_up(address);
    if (pointer.live && address % TEXTURE_ALIGNMENT &&
        (address - pointer.buffer.address) % TEXTURE_ALIGNMENT == 0)
        log_once("a texture was refused because cufence did not align its buffer to 512 bytes; run with "
                 "--align 512");
    return result;
}

/* Idle slots are given back as soon as the memory is wanted, so they count as free, except as far as PyTorch
 * would natively keep them in its cache. */
CUresult hook_cuMemGetInfo_v2(size_t *available, size_t *total)
{
    CUresult result = VIA->cuMemGetInfo_v2(available, total);
    const struct context *context = result == CUDA_SUCCESS && available ? call_context() : NULL;
    if (!context)
        return result;
    *available = segments_free_memory(context->device, heap_free_memory(job_heap, context->device));
    pytorch_told_free_memory(sites_here(), *available);
    return result;
}
