/* Which slots a scan of redzones takes in. */
#include "interpose/heap/dirty.h"
#include "interpose/heap/space.h"

void heap_scan_pointers(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream,
                        uint64_t number)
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

void heap_sweep(struct heap *heap, struct context *context)
{
    struct batch batch;
    uint64_t start = time_steady();
    lock_take(&main_lock);
    uint64_t end = sweep_grant(&heap->sweep_allowance, start);
    lock_drop(&main_lock);
    if (end == start || !sweep_begin(&batch, context))
        return;
    lock_take(&main_lock);
    for (bool more = true; more && time_steady() < end;) {
        dirty_collect(heap, &batch);
        more = sweep_some(&batch, &heap_on(heap, context->device)->scan_queue);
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

void heap_sweep_slab(struct heap *heap, struct context *context, uint64_t address)
{
    struct batch batch;
    if (!sweep_begin(&batch, context))
        return;
    lock_take(&main_lock);
    if (heap_slab_at(heap, address)) {
        /* The slab may end while the lock is dropped, so its cells are looked up by address. */
        const struct mapping *slab = space_slot_at(&heap->space, address)->mapping;
        uint64_t step = slab->cell_size, end = slab->base + step * slab->cell_count;
        for (uint64_t at = slab->base; at < end; at += step) {
            struct slot *slot = space_slot_at(&heap->space, at);
            if (slot && slot->mapping->cell_count > 1 && batch_can_scan(&batch, &slot->paint))
                batch_add(&batch, &slot->paint, REDZONE_SCAN);
            if (batch_is_full(&batch))
                batch_submit_and_wait(&batch);
        }
        sweep_finish(&batch);
    }
    lock_drop(&main_lock);
}
