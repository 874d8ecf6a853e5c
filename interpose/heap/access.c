#include "interpose/heap/access.h"

#include <utlist.h>

#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"

CUresult access_grant(struct mapping *mapping, uint64_t devices)
{
    CUmemAccessDesc changes[JOURNAL_MOST_DEVICES];
    size_t count = 0;
    devices |= devices_bit(mapping->pool->device->index);
    for (int device = 0; device < devices_count(); device++)
        if ((devices ^ mapping->access) & devices_bit(device))
            changes[count++] =
                (CUmemAccessDesc){{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                                  devices & devices_bit(device) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                                : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    CUresult result =
        count ? driver.cuMemSetAccess(mapping->base, mapping->length, changes, count) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        mapping->access = devices;
    return result;
}

static void record_access(const struct mapping *mapping, uint64_t access) REQUIRES(main_lock)
{
    for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
        struct slot *slot = mapping->cells[cell];
        if (slot && slot->state == SLOT_LIVE) {
            slot->buffer.record.access = access;
            records_update(&slot->buffer);
        }
    }
}

/* With access_lock held alone, no memory that we have mapped can be given back, so main_lock may be dropped.
 */
void heap_set_access(struct heap *heap, struct pool *pool, uint64_t access)
{
    struct mapping *to_open = NULL;
    bool all_opened = true;
    lock_take_alone(&access_lock);
    lock_take(&main_lock);
    pool->access = access;
    for (struct mapping *mapping = heap->mappings; mapping; mapping = mapping->next) {
        if (mapping->pool != pool || !mapping->mapped)
            continue;
        record_access(mapping, access);
        /* A context's peer access reaches cuMemAlloc memory by itself; a stream-ordered pool's does not. */
        if (mapping->owner)
            all_opened &= pool->kind != POOL_STREAM_ORDERED;
        else
            LL_PREPEND2(to_open, mapping, next_to_open);
    }
    lock_drop(&main_lock);
    for (; to_open; to_open = to_open->next_to_open)
        all_opened &= access_grant(to_open, access) == CUDA_SUCCESS;
    lock_drop_alone(&access_lock);
    if (!all_opened)
        journal_note_unlocked(
            "Some buffers could not be opened to another GPU; if the job fails on that, use --mode record.");
}

static const struct slot *exportable_at(struct heap *heap, uint64_t address) REQUIRES(main_lock)
{
    const struct slot *slot = space_slot_at(&heap->space, address);
    return slot && slot->state == SLOT_LIVE && slot->mapping->pool->kind != POOL_STREAM_ORDERED &&
                   !slot->mapping->owner && slot->device_heap->device->can_share
               ? slot
               : NULL;
}

bool heap_find_exportable(struct heap *heap, uint64_t address, struct heap_export *export)
{
    lock_take(&main_lock);
    const struct slot *slot = exportable_at(heap, address);
    if (slot) {
        const struct journal_buffer *buffer = &slot->buffer.record;
        *export = (struct heap_export){buffer->address, buffer->id, slot->mapping->length,
                                       buffer->address - slot->mapping->base, buffer->size};
    }
    lock_drop(&main_lock);
    return slot != NULL;
}

static int export_mapping(const struct mapping *mapping) REQUIRES(access_lock)
{
    int descriptor;
    CUresult result = driver_direct.cuMemExportToShareableHandle(&descriptor, mapping->allocation,
                                                                 CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    return result == CUDA_SUCCESS ? descriptor : -1;
}

int heap_export_descriptor(struct heap *heap, uint64_t address, uint64_t id)
{
    lock_take_alone(&access_lock);
    lock_take(&main_lock);
    const struct slot *slot = exportable_at(heap, address);
    const struct mapping *mapping = slot && slot->buffer.record.id == id ? slot->mapping : NULL;
    lock_drop(&main_lock);
    int descriptor = mapping ? export_mapping(mapping) : -1;
    lock_drop_alone(&access_lock);
    return descriptor;
}
