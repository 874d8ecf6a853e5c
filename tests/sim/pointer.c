/* Questions about an address. */
#include "tests/sim/memory.h"

/* All zero, with device -2, for an address that the driver does not know. */
struct facts {
    bool known, managed, shareable, rdma, sync_memops;
    CUmemAllocationHandleType handle_types;
    CUmemorytype type;
    struct range range, reserved, mapped;
    uint64_t id, block, on_device, on_host;
    CUdevice device;
    const void *context, *pool;
    unsigned access;
};

static struct facts find_facts(uint64_t address)
{
    const struct mapping *mapping = mmu_find(address, 1);
    const struct buffer *buffer = buffer_find(address);
    const struct range *reserved = vmm_find_reservation(address);
    if (!mapping || (mapping->kind == MAPPING_BLOCK && !(buffer && (buffer->live || buffer->of_graph))))
        return (struct facts){.device = CU_DEVICE_INVALID,
                              .on_host = address,
                              .reserved = reserved ? *reserved : (struct range){0}};
    const struct context *current = context_current();
    struct range range = buffer ? (struct range){buffer->range.start, buffer->size} : mapping->range;
    bool readable = !current ? mapping->kind != MAPPING_VMM : mmu_allows(mapping, current, ACCESS_READ);
    bool writable = !current ? readable : mmu_allows(mapping, current, ACCESS_WRITE);
    bool shareable = buffer && !buffer->pool && !buffer->imported;
    return (struct facts){
        .known = true,
        .managed = mapping->kind == MAPPING_MANAGED,
        .shareable = shareable,
        .rdma = shareable || mapping->rdma,
        .sync_memops = mmu_syncs(address),
        .handle_types = mapping->handle_types,
        .type = mapping->kind >= MAPPING_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .range = range,
        .reserved = reserved ? *reserved : range,
        .mapped = mapping->range,
        .id = buffer ? buffer->id : mapping->id,
        .block = mapping->id,
        .on_device = current && readable ? address : 0,
        .on_host = mmu_is_on_device(mapping) ? 0 : address,
        .device = mapping->device,
        .context = mapping->context,
        .pool = buffer ? buffer->pool : NULL,
        .access = readable | writable << 1,
    };
}

static bool give_32(void *value, uint32_t number)
{
    memcpy(value, &number, sizeof number);
    return true;
}

static bool give_64(void *value, uint64_t number)
{
    memcpy(value, &number, sizeof number);
    return true;
}

static bool give(void *value, CUpointer_attribute attribute, const struct facts *facts)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return give_64(value, (uint64_t)facts->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give_32(value, facts->type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return give_64(value, facts->on_device);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return give_64(value, facts->on_host);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return give_64(value, facts->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return give_32(value, facts->managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return give_32(value, facts->device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        return give_32(value, facts->shareable);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return !facts->reserved.size || give_64(value, facts->reserved.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return !facts->reserved.size || give_64(value, facts->reserved.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return give_32(value, facts->known);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return give_32(value, facts->access);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return give_64(value, (uint64_t)facts->pool);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return give_64(value, facts->mapped.start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return give_64(value, facts->mapped.size);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return give_64(value, facts->block);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return give_32(value, facts->sync_memops);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        return give_32(value, facts->rdma);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return give_64(value, facts->handle_types);
    default:
        return false;
    }
}

ENTRY(cuPointerGetAttribute, 4000, AFTER_INIT, (void *, value), (CUpointer_attribute, attribute),
      (CUdeviceptr, address))
{
    struct facts facts = find_facts(address);
    if (facts.known && attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!value || !facts.known || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !facts.on_host) ||
        (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !facts.on_device))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute != CU_POINTER_ATTRIBUTE_P2P_TOKENS)
        return give(value, attribute, &facts) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (facts.type == CU_MEMORYTYPE_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    *mmu_sync_memops(address) = true;
    give_64(value, 0);
    give_32((uint64_t *)value + 1, 0);
    return CUDA_SUCCESS;
}

ENTRY(cuPointerGetAttributes, 7000, AFTER_INIT, (unsigned, count), (CUpointer_attribute *, attributes),
      (void **, values), (CUdeviceptr, address))
{
    if (!attributes || !values)
        return CUDA_ERROR_INVALID_VALUE;
    struct facts facts = find_facts(address);
    for (unsigned i = 0; i < count; i++)
        if (!give(values[i], attributes[i], &facts))
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

ENTRY(cuPointerSetAttribute, 6000, AFTER_INIT | UNSAFE, (const void *, value),
      (CUpointer_attribute, attribute), (CUdeviceptr, address))
{
    struct facts facts = find_facts(address);
    if (facts.known && vmm_find_reservation(address))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !facts.known)
        return CUDA_ERROR_INVALID_VALUE;
    *mmu_sync_memops(address) = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

ENTRY(cuMemGetAddressRange_v2, 3020, IN_CONTEXT, (CUdeviceptr *, start), (size_t *, size),
      (CUdeviceptr, address))
{
    struct facts facts = find_facts(address);
    if (!facts.known)
        return CUDA_ERROR_NOT_FOUND;
    GIVE(start, facts.range.start);
    GIVE(size, facts.range.size);
    return CUDA_SUCCESS;
}

/* Only the alignment of linear memory is modelled. */
ENTRY(cuTexObjectCreate, 5000, IN_CONTEXT, (CUtexObject *, made), (const CUDA_RESOURCE_DESC *, resource),
      (IGNORED const CUDA_TEXTURE_DESC *, texture), (IGNORED const CUDA_RESOURCE_VIEW_DESC *, view))
{
    if (resource->resType != CU_RESOURCE_TYPE_LINEAR)
        return CUDA_ERROR_NOT_SUPPORTED;
    *made = 1;
    return resource->res.linear.devPtr % 512 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
