/* Which buffers the job's launches and graphs are given. */
#include "interpose/heap/quarantine.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"

enum {
    /* PyTorch passes up to four pointers as one small array. Larger structs carry stale words from the stack.
     */
    LARGEST_CERTAIN_PARAMETER = 32,
    MOST_POISONED_PER_GRAPH = 1024
};

/* Whether the address is in a freed buffer whose slot is neither reused nor quarantined. */
static bool is_stale(const struct slot *slot, uint64_t address) REQUIRES(main_lock)
{
    return (slot->state == SLOT_DIRTY || slot->state == SLOT_CACHED) && !slot->excused &&
           address - slot->buffer.record.address < slot->buffer.record.size;
}

void heap_read_pointers(struct heap *heap, struct pointer_arguments *pointers, const void *bytes, size_t size,
                        const struct journal_parameter *layout, size_t count)
{
    const struct journal_parameter *parameter = layout, *end = layout ? layout + count : NULL;
    pointers->count = 0;
    pointers->stale = pointers->unmap_pending = false;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size && pointers->count < HEAP_MOST_POINTERS;
         offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        const struct slot *slot = space_slot_at(&heap->space, word);
        if (!slot)
            continue;
        while (parameter != end && parameter->offset + parameter->size <= offset)
            parameter++;
        bool certain = parameter != end && parameter->size <= LARGEST_CERTAIN_PARAMETER &&
                       parameter->size >= sizeof word;
        pointers->stale |= certain && is_stale(slot, word);
        pointers->unmap_pending |= certain && slot->state == SLOT_UNMAP_PENDING;
        pointers->certain[pointers->count] = certain;
        pointers->addresses[pointers->count++] = word;
    }
}

void heap_use(struct heap *heap, const struct pointer_arguments *pointers, struct fence fence)
{
    /* The peak is taken at launches, so that a probe for all free memory, which no kernel uses, is not a
     * need. */
    struct device_heap *device_heap = heap_on(heap, fence.stream->context->device);
    if (device_heap->bytes.live > device_heap->most_live)
        device_heap->most_live = device_heap->bytes.live;
    for (size_t i = 0; i < pointers->count; i++) {
        struct slot *slot = space_slot_at(&heap->space, pointers->addresses[i]);
        if (!slot || (slot->state != SLOT_LIVE && slot->state != SLOT_POISONED))
            continue;
        uses_add(&slot->paint.uses, (struct use){fence, pointers->certain[i]});
        scan_queue_promote(&slot->device_heap->scan_queue, &slot->paint);
    }
}

void heap_quarantine_stale(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream)
{
    lock_take(&main_lock);
    for (size_t i = 0; i < pointers->count; i++) {
        struct slot *slot = space_slot_at(&heap->space, pointers->addresses[i]);
        if (!slot || !pointers->certain[i] || !is_stale(slot, pointers->addresses[i]))
            continue;
        if (slot->state == SLOT_CACHED)
            slot->paint.present = false; /* it has had its scan, and another would only delay the unmapping */
        records_quarantine(&slot->buffer, QUARANTINE_STALE);
        quarantine_add(slot, stream);
    }
    struct fence now = stream ? order_advance(stream) : (struct fence){0};
    lock_drop(&main_lock);
    progress_ask(now, PROGRESS_TO_REUSE);
    heap_unmap_quarantined(heap, HEAP_UNMAP_WAIT);
}

uint64_t heap_add_graph_reference(struct heap *heap, uint64_t address)
{
    struct slot *slot = space_slot_at(&heap->space, address);
    if (!slot || slot->state != SLOT_LIVE)
        return 0;
    slot->graph_references++;
    return slot->buffer.record.id;
}

void heap_drop_graph_reference(struct heap *heap, uint64_t address, uint64_t id)
{
    struct slot *slot = space_slot_at(&heap->space, address);
    if (slot && slot->buffer.record.id == id && slot->graph_references)
        slot->graph_references--;
}

void heap_before_graph_launch(struct heap *heap, const struct device *device)
{
    struct device_heap *device_heap = heap_on(heap, device);
    heap_unmap_quarantined(heap, HEAP_UNMAP_WAIT);
    lock_take(&main_lock);
    struct slot *slot = device_heap->poisoned;
    for (int i = 0; slot && i < MOST_POISONED_PER_GRAPH; i++, slot = slot->next)
        if (slot->graph_references)
            scan_queue_promote(&device_heap->scan_queue, &slot->paint);
    lock_drop(&main_lock);
}
