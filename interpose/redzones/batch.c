#include "interpose/redzones/batch.h"

#include "interpose/base/lock.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/order.h"

void batch_begin(struct batch *batch, struct stream *stream, uint64_t tag)
{
    batch->stream = stream;
    batch->work_follows = false;
    batch->slot_count = batch->zone_count = 0;
    batch->work.tag = tag;
}

bool batch_is_full(const struct batch *batch)
{
    return batch->slot_count == BATCH_SLOTS;
}

bool batch_can_scan(const struct batch *batch, const struct slot *slot)
{
    return slot->painted && !slot->busy && slot->mapping->pool->device == batch->stream->context->device &&
           order_before(slot->ours, batch->stream);
}

void batch_add(struct batch *batch, struct slot *slot, enum redzone_action action)
{
    struct redzone *zones = batch->work.zones + batch->zone_count;
    size_t count = 1;
    if (slot->state == SLOT_WATCHED)
        *zones = slot_body(slot, action);
    else
        count = slot_zones(slot, action, zones);
    slot->painted = true;
    if (!count)
        return;
    slot->busy = true;
    batch->zone_count += count;
    batch->slots[batch->slot_count++] = slot;
}

struct fence batch_submit(struct batch *batch)
{
    struct fence fence = {0};
    if (!batch->slot_count)
        return fence;
    lock_drop();
    bool queued =
        scanner_submit(batch->stream, &batch->work, batch->zone_count, !batch->work_follows, &fence);
    lock_take();
    for (size_t i = 0; i < batch->slot_count; i++) {
        struct slot *slot = batch->slots[i];
        slot->busy = false;
        slot->painted &= queued;
        if (fence.stream)
            slot->ours = fence;
    }
    batch->slot_count = batch->zone_count = 0;
    return fence;
}
