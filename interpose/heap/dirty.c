#include "interpose/heap/dirty.h"

#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/heap/spares.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

enum {
    WORTHWHILE_BYTES = 80 << 20,
    WORTHWHILE_SLOTS = BATCH_BUFFERS - 8,
    LONGEST_WALK = 4 * BATCH_BUFFERS,
    FREES_BEFORE_RENEWALS = 128, /* of one site */
    /* The history of launches is much longer, so it still has the one that did any damage. */
    MOST_LAUNCHES_UNSCANNED = 1024
};

bool dirty_would_call_for_scan(const struct slot *slot, const struct stream *stream)
{
    return slot->paint.present && slot->paint.zone_count &&
           ((slot->device_heap->heap->dirty[stream->id].count + 1) % BATCH_BUFFERS == 0 || slot->flipped ||
            (slot->renewed &&
             journal_count(SECTION_LAUNCHES) > slot->paint.clean_since + MOST_LAUNCHES_UNSCANNED));
}

void dirty_add(struct slot *slot, struct stream *stream)
{
    struct paint *paint = &slot->paint;
    if (UNLIKELY(!stream || stream->context->device != paint->device) && paint->zone_count)
        paint->present = false; /* it goes unscanned, and its next buffer must not be blamed */
    if (UNLIKELY(!stream || !paint->present || !paint->zone_count)) {
        slot_move(slot, SLOT_CACHED);
    } else {
        slot->scan_stream = stream->id;
        slot_move(slot, SLOT_DIRTY);
    }
}

/* The address of the newest of that size, or 0. */
static uint64_t take_last_freed(struct site *site, uint64_t size) REQUIRES(main_lock)
{
    for (uint64_t back = 1; back <= SITE_LAST_FREED; back++) {
        struct site_buffer *buffer = &site->last_freed[(site->freed - back) % SITE_LAST_FREED];
        if (LIKELY(buffer->size == size)) {
            buffer->size = 0;
            return buffer->address;
        }
    }
    return 0;
}

struct slot *dirty_find_renewable(struct heap *heap, const struct heap_request *request)
{
    struct site *site = request->site;
    if (UNLIKELY(site->freed < FREES_BEFORE_RENEWALS || heap->saw_damage))
        return NULL;
    struct slot *slot = space_slot_at(&heap->space, take_last_freed(site, request->size));
    return LIKELY(slot && slot->state == SLOT_DIRTY && slot->scan_stream == request->stream->id &&
                  slot->paint.present && !slot->flipped && slot->site == site &&
                  slot->buffer.record.site == site->id && slot->buffer.record.size == request->size &&
                  slot->geometry.pool == request->pool && slot->geometry.alignment >= request->alignment)
               ? slot
               : NULL;
}

void heap_note_damage(struct heap *heap)
{
    if (!heap->saw_damage)
        spares_lose_paint(heap);
    heap->saw_damage = true;
}

bool dirty_has(struct heap *heap, const struct stream *stream, struct capacities capacities)
{
    const struct slot *slot = heap->dirty[stream->id].slots;
    for (size_t i = 0; slot && i < LONGEST_WALK; i++, slot = slot->next)
        if (slot_is_among(slot, capacities))
            return true;
    return false;
}

bool dirty_is_worth_flushing(struct heap *heap, const struct stream *stream, const struct geometry *geometry)
{
    const struct dirty_list *list = &heap->dirty[stream->id];
    if (list->count < WORTHWHILE_SLOTS && list->bytes < WORTHWHILE_BYTES &&
        list->bytes < heap_on(heap, geometry->pool->device)->budget / 8)
        return false;
    const struct slot *slot = list->slots;
    for (size_t i = 0; slot && i < LONGEST_WALK; i++, slot = slot->next)
        if (geometry_equal(&slot->geometry, geometry))
            return true;
    return false;
}

/* A slot is cached before its scan has been submitted. The cache may then give it to a buffer of the same
 * geometry, but only on a stream that comes after `freed`. The caller's own next work is behind the scan, and
 * damage by another stream's is at worst put down to the earlier buffer. */
static void collect(const struct dirty_list *list, struct batch *batch) REQUIRES(main_lock)
{
    struct slot *slot = list->slots;
    for (size_t i = 0; slot && i < LONGEST_WALK && !batch_is_full(batch); i++) {
        struct slot *next = slot->next;
        bool scans = slot->paint.present && order_before(slot->freed, batch->stream) &&
                     batch_can_reach(batch, &slot->paint);
        if (scans)
            batch_add(batch, &slot->paint, REDZONE_SCAN);
        if (scans || !slot->paint.present)
            slot_move(slot, SLOT_CACHED);
        slot = next;
    }
}

void dirty_collect_own(struct heap *heap, struct batch *batch)
{
    collect(&heap->dirty[batch->stream->id], batch);
}

void dirty_collect(struct heap *heap, struct batch *batch)
{
    for (size_t i = 0; i < streams_count() && !batch_is_full(batch); i++)
        collect(&heap->dirty[streams_at(i)->id], batch);
}

OFF_PATH struct fence dirty_flush(struct heap *heap, struct stream *stream, bool work_follows)
{
    struct batch batch;
    batch_begin(&batch, stream, 0);
    batch.work_follows = work_follows;
    dirty_collect_own(heap, &batch);
    return batch_submit(&batch);
}

void dirty_sweep(struct heap *heap, struct context *context)
{
    struct batch batch;
    bool more = sweep_begin(&batch, context);
    lock_take(&main_lock);
    while (more) {
        dirty_collect(heap, &batch);
        more = batch_is_full(&batch);
        batch_submit_and_wait(&batch);
    }
    struct fence earlier_scans = {batch.stream, batch.stream ? batch.stream->tick : 0};
    lock_drop(&main_lock);
    waits_for_internal(earlier_scans);
}
