#include "interpose/heap/dirty.h"

#include <utlist.h>

#include "interpose/heap/cache.h"
#include "interpose/timeline/order.h"

enum {
    WORTHWHILE_BYTES = 32 << 20,
    WORTHWHILE_SLOTS = BATCH_SLOTS / 2,
    LONGEST_WALK = 4 * BATCH_SLOTS
};

static struct list {
    struct slot *slots; /* oldest first */
    size_t count;
    uint64_t bytes;
} lists[STREAM_LIMIT + 1];

bool dirty_put(struct slot *slot, struct stream *stream)
{
    struct list *list = stream ? &lists[stream->id] : NULL;
    bool has_zones = slot_has_zones(slot);
    if (has_zones && (!stream || stream->context->device != slot->mapping->pool->device))
        slot->painted = false; /* it goes unscanned, and its next owner must not be blamed */
    if (!list || !slot->painted || !has_zones) {
        cache_put(slot);
        return false;
    }
    slot->state = SLOT_DIRTY;
    slot->buffer.record.free_stream = (uint16_t)stream->id;
    DL_APPEND(list->slots, slot);
    list->bytes += slot->room;
    return ++list->count % BATCH_SLOTS == 0;
}

void dirty_remove(struct slot *slot)
{
    struct list *list = &lists[slot->buffer.record.free_stream];
    DL_DELETE(list->slots, slot);
    list->count--;
    list->bytes -= slot->room;
    slot->state = SLOT_TAKEN;
}

bool dirty_has(const struct stream *stream, struct rooms rooms)
{
    const struct slot *slot = lists[stream->id].slots;
    for (size_t i = 0; slot && i < LONGEST_WALK; i++, slot = slot->next)
        if (slot_is_among(slot, rooms))
            return true;
    return false;
}

bool dirty_worth_flushing(const struct stream *stream, const struct shape *shape)
{
    const struct list *list = &lists[stream->id];
    if (list->count < WORTHWHILE_SLOTS && list->bytes < WORTHWHILE_BYTES &&
        list->bytes < slot_budget(shape->pool->device) / 8)
        return false;
    const struct slot *slot = list->slots;
    for (size_t i = 0; slot && i < LONGEST_WALK; i++, slot = slot->next)
        if (memcmp(&slot->shape, shape, sizeof *shape) == 0)
            return true;
    return false;
}

/* The cache may hand a busy slot to an owner of the same shape, but only on a stream that `freed` comes
 * before; the caller's own next work is behind the scan, and another stream's is at worst blamed on the
 * earlier owner. */
static void collect(struct list *list, struct batch *batch)
{
    struct slot *slot = list->slots;
    for (size_t i = 0; slot && i < LONGEST_WALK && !batch_is_full(batch); i++) {
        struct slot *next = slot->next;
        if (!slot->painted || (order_before(slot->freed, batch->stream) && batch_can_scan(batch, slot))) {
            if (slot->painted)
                batch_add(batch, slot, REDZONE_SCAN);
            dirty_remove(slot);
            cache_put(slot);
        }
        slot = next;
    }
}

void dirty_collect_own(struct batch *batch)
{
    collect(&lists[batch->stream->id], batch);
}

struct fence dirty_flush(struct stream *stream, bool work_follows)
{
    struct batch batch;
    batch_begin(&batch, stream, 0);
    batch.work_follows = work_follows;
    dirty_collect_own(&batch);
    return batch_submit(&batch);
}

void dirty_collect(struct batch *batch)
{
    for (size_t i = 0; i < streams_count() && !batch_is_full(batch); i++)
        collect(&lists[streams_at(i)->id], batch);
}
