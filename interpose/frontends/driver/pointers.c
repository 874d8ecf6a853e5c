/* Questions about the heap's memory get the answers that the driver gives for its own. */
#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/pytorch/pytorch.h"
#include "interpose/frontends/pytorch/segments.h"
#include "interpose/heap/heap.h"

/* Keeps our buffer ids apart from the driver's. */
#define OUR_IDS (UINT64_C(1) << 62)
/* What the driver is asked about in place of an address that no live buffer holds. */
enum {
    NOWHERE = 1
};

struct pointer {
    bool in_heap, live;
    struct heap_buffer answer;
    CUcontext context;
    CUdeviceptr asked; /* what to ask the driver about */
};

/* The address just past a tensor is valid inside a framework's pool, and empty views have it. */
static struct pointer look_up(CUdeviceptr address)
{
    struct pointer pointer = {.asked = address};
    const struct journal_buffer *buffer = &pointer.answer.record;
    lock_take(&main_lock);
    pointer.in_heap = heap_find(job_heap, address, &pointer.answer);
    if (pointer.in_heap) {
        pointer.live = (!buffer->died || pointer.answer.excused) && address - buffer->address <= buffer->size;
        pointer.context = buffer->memory == MEMORY_PLAIN ? contexts_by_id(buffer->context)->handle : NULL;
        pointer.asked = !pointer.live ? NOWHERE : address - (address == buffer->address + buffer->size);
    }
    lock_drop(&main_lock);
    return pointer;
}

static void correct(const struct pointer *pointer, CUpointer_attribute attribute, CUdeviceptr address,
                    void *value)
{
    const struct journal_buffer *buffer = &pointer->answer.record;
    uint64_t word;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        word = (uintptr_t)pointer->context;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        memcpy(&word, value, sizeof word);
        word = word ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        word = OUR_IDS | buffer->id;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        word = buffer->address;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        word = buffer->size;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        word = (uintptr_t)pointer->answer.pool->handle;
        break;
    default:
        return;
    }
    memcpy(value, &word, sizeof word);
}

CUresult hook_cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuPointerGetAttribute(value, attribute, pointer.asked);
    if (result == CUDA_SUCCESS && pointer.live)
        correct(&pointer, attribute, address, value);
    return result;
}

CUresult hook_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                     CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuPointerGetAttributes(count, attributes, values, pointer.asked);
    for (unsigned i = 0; result == CUDA_SUCCESS && pointer.live && i < count; i++)
        correct(&pointer, attributes[i], address, values[i]);
    return result;
}

/* Mapped memory does not take SYNC_MEMOPS, and RDMA libraries treat a refusal as fatal. */
CUresult hook_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuPointerSetAttribute(value, attribute, pointer.asked);
    return pointer.live && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && result == CUDA_ERROR_NOT_SUPPORTED
               ? CUDA_SUCCESS
               : result;
}

CUresult hook_cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    struct pointer pointer = look_up(address);
    CUresult result = VIA->cuMemGetAddressRange_v2(start, size, pointer.asked);
    if (result == CUDA_SUCCESS && pointer.live && start)
        *start = pointer.answer.record.address;
    if (result == CUDA_SUCCESS && pointer.live && size)
        *size = pointer.answer.record.size;
    return result;
}

/* NCCL tries this on any buffer, and would go on to share our whole mapping. */
CUresult hook_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    return look_up((uintptr_t)address).in_heap ? CUDA_ERROR_INVALID_VALUE
                                               : VIA->cuMemRetainAllocationHandle(handle, address);
}

/* Idle slots are given back as soon as the memory is wanted, so they count as free, except as far as PyTorch
 * would natively keep them in its cache. */
CUresult hook_cuMemGetInfo_v2(size_t *available, size_t *total)
{
    CUresult result = VIA->cuMemGetInfo_v2(available, total);
    const struct context *context = result == CUDA_SUCCESS && available ? call_context() : NULL;
    if (!context)
        return result;
    const struct device *device = context->device;
    *available =
        segments_free_memory(device, at_most(*available + heap_idle_bytes(job_heap, device), device->memory));
    pytorch_told_free_memory(sites_here(), *available);
    return result;
}
