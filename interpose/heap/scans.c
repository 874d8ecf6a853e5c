/* Which slots a scan of redzones takes in. */
#include "interpose/base/time.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/space.h"
#include "interpose/redzones/scanner.h"

OFF_PATH void heap_scan_pointers(struct heap *heap, const struct pointer_arguments *pointers,
                                 struct stream *stream, uint64_t number)
{
    struct batch batch;
    batch_begin(&batch, stream, number);
    lock_take(&main_lock);
    for (size_t i = 0; i < pointers->count; i++) {
        struct slot *slot = space_slot_at(&heap->space, pointers->addresses[i]);
        if (slot && (slot->state == SLOT_LIVE || slot->state == SLOT_POISONED) &&
            batch_can_scan(&batch, &slot->paint)) {
            batch_add(&batch, &slot->paint, REDZONE_SCAN);
            slot->paint.clean_since = number + 1;
        }
        if (batch_is_full(&batch))
            batch_submit(&batch);
    }
    batch_submit(&batch);
    lock_drop(&main_lock);
}

/* A word inside a large struct may be left over from other work. It is believed only of a buffer that this
 * stream has made in this capture, whose slot no other part of the graph can be using at that point. */
static bool is_captured_use(const struct slot *slot, const struct pointer_arguments *pointers, size_t index,
                            const struct stream *stream, uint64_t capture) REQUIRES(main_lock)
{
    const struct private_slot *member = slot ? slot->member : NULL;
    const struct journal_buffer *buffer = member ? &member->newest.record : NULL;
    return buffer && !buffer->died && buffer->protection != PROTECTION_NONE &&
           slot->paint.device == stream->context->device &&
           pointers->addresses[index] - buffer->address < buffer->size &&
           (pointers->certain[index] ||
            (member->capture == capture && member->pool->key.stream == stream->key.handle));
}

static size_t add_zones(struct redzone_batch *work, size_t count, const struct slot *slot,
                        enum redzone_action action) REQUIRES(main_lock)
{
    const struct journal_buffer *buffer = &slot->member->newest.record;
    struct paint paint;
    for (size_t i = 0; i < count; i++)
        if (work->zones[i].buffer == buffer->id)
            return count;
    geometry_outline(&(struct geometry){.size = buffer->size}, buffer->address, slot->start,
                     slot->start + slot->capacity, &paint);
    for (const struct zone *zone = paint.zones; zone < paint.zones + paint.zone_count; zone++)
        work->zones[count++] = (struct redzone){zone->address, (uint32_t)zone->length, action, buffer->id, 0};
    return count;
}

void heap_capture_redzones(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream,
                           enum redzone_action action, uint64_t tag)
{
    struct redzone_batch work = {.tag = tag};
    uint64_t capture = streams_capture_id(stream);
    size_t count = 0;
    lock_take(&main_lock);
    for (size_t i = 0; i < pointers->count && count + PAINT_MOST_ZONES <= REDZONE_BATCH_ZONES; i++) {
        const struct slot *slot = space_slot_at(&heap->space, pointers->addresses[i]);
        if (is_captured_use(slot, pointers, i, stream, capture))
            count = add_zones(&work, count, slot, action);
    }
    lock_drop(&main_lock);
    if (count)
        scanner_capture(stream, &work, count);
}

OFTEN void heap_sweep(struct heap *heap, struct context *context)
{
    struct batch batch;
    uint64_t start = time_steady();
    lock_take(&main_lock);
    uint64_t end = sweep_grant(&heap->sweep_allowance, start);
    lock_drop(&main_lock);
    if (end == start || !sweep_begin(&batch, context))
        return;
    lock_take(&main_lock);
    for (size_t batches = 0, more = true; more && time_steady() < end; batches++) {
        dirty_collect(heap, &batch);
        more = sweep_some(&batch, &heap_on(heap, context->device)->scan_queue, batches);
    }
    sweep_charge(&heap->sweep_allowance, time_steady() - start);
    lock_drop(&main_lock);
}

void heap_sweep_all(struct heap *heap, struct context *context)
{
    struct batch batch;
    if (!sweep_begin(&batch, context))
        return;
    dirty_sweep(heap, context);
    lock_take(&main_lock);
    sweep_all(&batch, &heap_on(heap, context->device)->scan_queue);
    lock_drop(&main_lock);
}

/* A cell that another thread is submitting would be left out, and its part of a span reported by itself. */
static struct slot *cell_once_submitted(struct heap *heap, uint64_t address, struct deadline *deadline)
    MAY_DROP(main_lock)
{
    struct slot *slot = space_slot_at(&heap->space, address);
    for (bool waits = true; waits && slot && slot->paint.busy; slot = space_slot_at(&heap->space, address)) {
        lock_drop(&main_lock);
        waits = time_pause(deadline);
        lock_take(&main_lock);
    }
    return slot;
}

/* The first cell from *address on, which then moves past it. The slab may end while the lock is dropped, so
 * it is looked up each time. */
static struct slot *next_cell(struct heap *heap, uint64_t slab, uint64_t *address, struct deadline *deadline)
    MAY_DROP(main_lock)
{
    const struct mapping *mapping = space_mapping_at(&heap->space, slab);
    for (uint32_t cell = mapping && mapping->base == slab ? space_cell_from(mapping, *address) : UINT32_MAX;
         mapping && cell < mapping->cell_count; cell++)
        if (mapping->cells[cell]) {
            uint64_t start = mapping->cells[cell]->start;
            *address = start + mapping->cells[cell]->capacity;
            return cell_once_submitted(heap, start, deadline);
        }
    *address = 0;
    return NULL;
}

void heap_sweep_slab(struct heap *heap, struct context *context, uint64_t address)
{
    struct batch batch;
    if (!sweep_begin(&batch, context))
        return;
    struct deadline deadline = time_deadline(SECOND);
    lock_take(&main_lock);
    uint64_t slab = heap_slab_at(heap, address);
    for (uint64_t at = slab; at;) {
        struct slot *slot = next_cell(heap, slab, &at, &deadline);
        if (slot && batch_can_scan(&batch, &slot->paint))
            batch_add(&batch, &slot->paint, REDZONE_SCAN);
        if (batch_is_full(&batch))
            batch_submit_and_wait(&batch);
    }
    if (slab)
        sweep_finish(&batch);
    lock_drop(&main_lock);
}
