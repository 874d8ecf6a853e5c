/* The heap as a whole: its start, what it holds, and the end of a context's part. */
#include "interpose/heap/heap.h"

#include "interpose/heap/budget.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/private.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"

LARGE static struct heap heap_of_job;
struct heap *const job_heap = &heap_of_job;

void heap_init(struct heap *heap, struct heap_config config)
{
    heap->config = config;
    for (int index = 0; index < devices_count(); index++) {
        const struct device *device = devices_at(index);
        heap->devices[index] = (struct device_heap){
            .heap = heap,
            .device = device,
            .tensors = {.kind = POOL_TENSORS, .device = device, .release_threshold = UINT64_MAX}};
        budget_init(&heap->devices[index], config.budget);
    }
}

void heap_stand_in(struct heap *heap)
{
    heap->stands_in = true;
}

bool heap_stands_in(const struct heap *heap)
{
    return heap->stands_in;
}

bool heap_has_guards(const struct heap *heap, const struct device *device)
{
    return heap->config.guard != GUARD_NONE && device->can_map && heap->space.tried &&
           heap->space.reserved_size;
}

bool heap_can_guard(struct heap *heap, const struct device *device)
{
    if (heap->config.guard == GUARD_NONE)
        return false;
    if (device->can_map && space_reserve(&heap->space))
        return true;
    journal_note_unlocked("This driver cannot map memory for guard pages, so buffers have redzones only.");
    return false;
}

static const struct journal_buffer *newest_in(const struct slot *slot) REQUIRES(main_lock)
{
    return slot->member ? &slot->member->newest.record : &slot->buffer.record;
}

bool heap_find(struct heap *heap, uint64_t address, struct heap_buffer *buffer)
{
    const struct slot *slot = space_slot_at(&heap->space, address);
    if (!slot)
        return false;
    *buffer = (struct heap_buffer){.record = slot->buffer.record,
                                   .padding = slot->geometry.padding,
                                   .excused = slot->excused,
                                   .sync_memops = slot->sync_memops,
                                   .pool = slot->mapping->pool,
                                   .is_private = slot->member != NULL,
                                   .newest = *newest_in(slot)};
    return true;
}

bool heap_has_reserved(const struct heap *heap, uint64_t address)
{
    return heap->space.tried && address - heap->space.reserved < heap->space.reserved_size;
}

bool heap_is_live_on(struct heap *heap, uint64_t address, const struct device *device)
{
    const struct slot *slot = heap_has_reserved(heap, address) ? space_slot_at(&heap->space, address) : NULL;
    return slot && slot->state == SLOT_LIVE && slot->device_heap == heap_on(heap, device) &&
           address - slot->buffer.record.address < slot->buffer.record.size;
}

void heap_set_sync_memops(struct heap *heap, uint64_t address, bool on)
{
    struct slot *slot = space_slot_at(&heap->space, address);
    if (slot)
        slot->sync_memops = on;
}

uint64_t heap_slab_at(struct heap *heap, uint64_t address)
{
    const struct slot *slot = space_slot_at(&heap->space, address);
    return slot && (slot->mapping->cell_count > 1 || slot->mapping->arena) ? slot->mapping->base : 0;
}

void heap_each_live(struct heap *heap, void (*visit)(const struct journal_buffer *record, void *data),
                    void *data)
{
    for (const struct mapping *mapping = heap->mappings; mapping; mapping = mapping->next)
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++)
            if (mapping->cells[cell] && mapping->cells[cell]->state == SLOT_LIVE &&
                !newest_in(mapping->cells[cell])->died)
                visit(newest_in(mapping->cells[cell]), data);
}

void heap_forget_context(struct heap *heap, struct context *context)
{
    struct mapping *emptied = NULL;
    lock_take(&main_lock);
    for (struct mapping *mapping = heap->mappings, *next; mapping; mapping = next) {
        next = mapping->next;
        if (mapping->pool->context != context && mapping->owner != context)
            continue;
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
            struct slot *slot = mapping->cells[cell];
            if (!slot || slot->paint.busy || slot->state == SLOT_RESERVED) /* another thread has it */
                continue;
            private_leave(slot);
            if (slot->state == SLOT_LIVE)
                records_close(&slot->buffer, 0, 0);
            mappings_destroy_slot(slot, &emptied);
        }
    }
    lock_drop(&main_lock);
    mappings_destroy(heap, emptied);
}
