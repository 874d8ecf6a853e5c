/* Which buffers the job's launches and graphs are given. */
#include "interpose/heap/quarantine.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"

enum {
    /* PyTorch passes up to four pointers as one small array. Larger structs carry stale words from the stack.
     */
    LARGEST_CERTAIN_PARAMETER = 32,
    MOST_POISONED_PER_GRAPH = 1024,
    LONG_REST = 64 /* ticks */
};

/* Whether the address is in a freed buffer whose slot is neither reused nor quarantined. */
static bool is_stale(const struct slot *slot, uint64_t address) REQUIRES(main_lock)
{
    return (slot->state == SLOT_DIRTY || slot->state == SLOT_CACHED) && !slot->excused &&
           address - slot->buffer.record.address < slot->buffer.record.size;
}

/* The first word from `at` on that may point into the heap, or else `end`. Parameters run to kilobytes, and
 * most of their words are no address. */
static const char *next_candidate(const struct space *space, const char *at, const char *end, uint64_t *word)
    REQUIRES(main_lock)
{
    uint64_t low = space->low, size = space->size, words[4];
    for (; end - at >= (ptrdiff_t)sizeof words; at += sizeof words) {
        memcpy(words, at, sizeof words);
        if (words[0] - low < size || words[1] - low < size || words[2] - low < size || words[3] - low < size)
            break;
    }
    for (; at != end; at += sizeof *word) {
        memcpy(word, at, sizeof *word);
        if (*word - low < size)
            break;
    }
    return at;
}

void heap_read_pointers(struct heap *heap, struct pointer_arguments *pointers, const void *bytes, size_t size,
                        const struct journal_parameter *layout, size_t count)
{
    const struct journal_parameter *parameter = layout, *last = layout ? layout + count : NULL;
    const char *start = bytes ? bytes : "", *end = start + size / sizeof(uint64_t) * sizeof(uint64_t);
    uint64_t word;
    size_t found = 0;
    pointers->stale = pointers->unmap_pending = false;
    for (const char *at = start;
         (at = next_candidate(&heap->space, at, end, &word)) != end && found < HEAP_MOST_POINTERS;
         at += sizeof word) {
        const struct slot *slot = space_look_up(&heap->space, word);
        if (!slot)
            continue;
        while (parameter != last && parameter->offset + parameter->size <= at - start)
            parameter++;
        bool certain = parameter != last && parameter->size <= LARGEST_CERTAIN_PARAMETER &&
                       parameter->size >= sizeof word;
        if (UNLIKELY(slot->state != SLOT_LIVE) && certain) {
            pointers->stale |= is_stale(slot, word);
            pointers->unmap_pending |= slot->state == SLOT_UNMAP_PENDING;
        }
        pointers->certain[found] = certain;
        pointers->addresses[found++] = word;
    }
    pointers->count = found;
}

void heap_use(struct heap *heap, const struct pointer_arguments *pointers, struct fence fence)
{
    /* The peak is taken at launches, so that a probe for all free memory, which no kernel uses, is not a
     * need. */
    struct device_heap *device_heap = heap_on(heap, fence.stream->context->device);
    if (UNLIKELY(device_heap->bytes.live > device_heap->most_live))
        device_heap->most_live = device_heap->bytes.live;
    for (size_t i = 0; i < pointers->count; i++) {
        struct slot *slot = space_slot_at(&heap->space, pointers->addresses[i]);
        if (UNLIKELY(!slot || (slot->state != SLOT_LIVE && slot->state != SLOT_POISONED)))
            continue;
        uint64_t last_use = slot->paint.uses.by_stream[0].fence.tick;
        if (last_use && fence.tick - last_use > LONG_REST)
            space_note_rested(&heap->space, pointers->addresses[i], slot);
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
