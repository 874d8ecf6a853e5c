/* Opening the heap's memory to other devices, and to other processes. */
#include <utlist.h>

#include "interpose/heap/arena.h"
#include "interpose/heap/pages.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"

/* A mapping's memory comes in pieces of this length, each with a handle of its own. */
static uint64_t piece_length(const struct mapping *mapping)
{
    return mapping->arena ? ARENA_CHUNK : mapping->length;
}

static bool grant(struct mapping *mapping, uint64_t devices) REQUIRES(access_lock) EXCLUDES(main_lock)
{
    uint64_t changed = (devices ^ mapping->access) & ~devices_bit(mapping->pool->device->index),
             length = piece_length(mapping);
    bool granted = true;
    for (uint64_t offset = 0; offset < mapping->length; offset += length) {
        lock_take(&main_lock);
        bool mapped = !mapping->arena || mapping->arena->chunks[offset / length].mapped;
        lock_drop(&main_lock);
        granted &=
            !mapped || pages_set_access(mapping->base + offset, length, changed, devices) == CUDA_SUCCESS;
    }
    if (granted || mapping->arena)
        mapping->access = devices;
    return granted;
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
        all_opened &= grant(to_open, access);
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
        uint64_t length = piece_length(slot->mapping),
                 offset = (buffer->address - slot->mapping->base) % length;
        *export = (struct heap_export){buffer->address, buffer->id, length, offset, buffer->size};
    }
    lock_drop(&main_lock);
    return slot != NULL;
}

int heap_export_descriptor(struct heap *heap, uint64_t address, uint64_t id)
{
    lock_take_alone(&access_lock);
    lock_take(&main_lock);
    const struct slot *slot = exportable_at(heap, address);
    bool lives = slot && slot->buffer.record.id == id;
    uint64_t handle = !lives                 ? 0
                      : slot->mapping->arena ? arena_chunk_at(slot->mapping->arena, address)->handle
                                             : slot->mapping->allocation;
    lock_drop(&main_lock);
    int descriptor = -1;
    if (lives && driver_direct.cuMemExportToShareableHandle(
                     &descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0) != CUDA_SUCCESS)
        descriptor = -1;
    lock_drop_alone(&access_lock);
    return descriptor;
}
