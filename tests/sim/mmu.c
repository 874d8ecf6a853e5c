#include "tests/sim/inspect.h"
#include "tests/sim/memory.h"

#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    HOST_PAGE = 4096
};

static void *mappings;
static uint64_t mapped_bytes, peak_mapped_bytes;

uint64_t mmu_new_id(void)
{
    static uint64_t last;
    return ++last;
}

bool mmu_is_on_device(const struct mapping *mapping)
{
    return mapping && (mapping->kind == MAPPING_BLOCK || mapping->kind == MAPPING_VMM);
}

bool mmu_add(struct mapping *mapping)
{
    if (!range_add(&mappings, &mapping->range))
        return false;
    mapping->id = mmu_new_id();
    mapped_bytes += mmu_is_on_device(mapping) ? mapping->range.size : 0;
    peak_mapped_bytes = MAX(peak_mapped_bytes, mapped_bytes);
    return true;
}

void mmu_remove(struct mapping *mapping)
{
    mapped_bytes -= mmu_is_on_device(mapping) ? mapping->range.size : 0;
    range_remove(&mappings, &mapping->range);
}

struct mapping *mmu_find(uint64_t address, uint64_t size)
{
    return range_find(&mappings, address, size);
}

bool mmu_allows(const struct mapping *mapping, const struct context *context, enum access access)
{
    if (mapping->access) {
        uint8_t flags = mapping->access[context->device];
        return access == ACCESS_READ ? flags : flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    return !mmu_is_on_device(mapping) || mapping->device == context->device ||
           peer_is_enabled(context->owner, mapping->context);
}

static bool any_device_has(const struct mapping *mapping)
{
    static const uint8_t none[DEVICE_LIMIT];
    return mapping && (!mapping->access || memcmp(mapping->access, none, sizeof none) != 0);
}

bool *mmu_sync_memops(uint64_t address)
{
    struct buffer *buffer = buffer_find(address);
    struct mapping *mapping = mmu_find(address, 1);
    return buffer ? &buffer->sync_memops : mapping ? &mapping->sync_memops : NULL;
}

bool mmu_syncs(uint64_t address)
{
    const bool *flag = mmu_sync_memops(address);
    return flag && *flag;
}

bool mmu_holds(uint64_t address, uint64_t size)
{
    for (;;) {
        const struct mapping *mapping = mmu_find(address, 1);
        if (!any_device_has(mapping))
            return false;
        if (mapping->kind == MAPPING_BLOCK) {
            const struct buffer *buffer = buffer_find(address);
            return buffer && size <= buffer->size - (address - buffer->range.start);
        }
        uint64_t left = mapping->range.start + mapping->range.size - address;
        if (size <= left || mapping->kind != MAPPING_VMM)
            return size <= left;
        address += left;
        size -= left;
    }
}

static bool host_can_read(uint64_t address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){(void *)address, 1}, 1,
                            0) == 1;
}

static uint8_t *locate(const struct mapping *mapping, uint64_t address, uint64_t *size)
{
    uint64_t offset = address - mapping->range.start;
    *size = MIN(*size, mapping->range.size - offset);
    return mapping->bytes + offset;
}

static uint8_t *refuse(const struct context *context, uint64_t address, enum access access)
{
    fault_raise(context, (struct fault){CUDA_ERROR_ILLEGAL_ADDRESS, .unmapped = true, .access = access,
                                        .address = address});
    return NULL;
}

uint8_t *mmu_translate(const struct context *context, uint64_t address, uint64_t *size, enum access access)
{
    const struct mapping *mapping = mmu_find(address, 1);
    if (mapping && mmu_allows(mapping, context, access))
        return locate(mapping, address, size);
    if (mapping || !settings.pageable || !host_can_read(address))
        return refuse(context, address, access);
    *size = MIN(*size, HOST_PAGE - address % HOST_PAGE);
    return (uint8_t *)address;
}

uint8_t *mmu_translate_copy(const struct context *context, uint64_t address, uint64_t *size,
                            enum access access)
{
    const struct mapping *mapping = mmu_find(address, 1);
    return any_device_has(mapping) ? locate(mapping, address, size) : refuse(context, address, access);
}

CUresult mmu_set_access(uint8_t *table, CUdevice owner, const CUmemAccessDesc *access, size_t count)
{
    if (!access || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        if (access[i].location.type != CU_MEM_LOCATION_TYPE_DEVICE || !device_find(access[i].location.id))
            return CUDA_ERROR_INVALID_VALUE;
        if (access[i].flags && !device_can_reach(access[i].location.id, owner))
            return CUDA_ERROR_INVALID_DEVICE;
    }
    for (size_t i = 0; i < count; i++)
        table[access[i].location.id] = access[i].flags;
    return CUDA_SUCCESS;
}

static uint64_t read_counter(const uint64_t *counter)
{
    entry_lock();
    uint64_t value = *counter;
    entry_end(CUDA_SUCCESS);
    return value;
}

uint64_t cufence_sim_mapped_bytes(void)
{
    return read_counter(&mapped_bytes);
}

uint64_t cufence_sim_peak_mapped_bytes(void)
{
    return read_counter(&peak_mapped_bytes);
}
