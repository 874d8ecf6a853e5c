#include "interpose/redzones/batch.h"

#include "interpose/base/check.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

void batch_begin(struct batch *batch, struct stream *stream, uint64_t tag)
{
    batch->stream = stream;
    batch->work_follows = false;
    batch->count = batch->zone_count = 0;
    batch->work.tag = tag;
}

bool batch_is_full(const struct batch *batch)
{
    return batch->count == BATCH_BUFFERS;
}

bool batch_can_reach(const struct batch *batch, const struct paint *paint)
{
    return !paint->busy && paint->device == batch->stream->context->device &&
           order_before(paint->last, batch->stream);
}

bool batch_can_scan(const struct batch *batch, const struct paint *paint)
{
    return paint->present && batch_can_reach(batch, paint);
}

void batch_add(struct batch *batch, struct paint *paint, enum redzone_action action)
{
    ASSERT(!batch_is_full(batch));
    paint->present = true;
    if (!paint->zone_count)
        return;
    for (const struct zone *zone = paint->zones; zone < paint->zones + paint->zone_count; zone++)
        batch->work.zones[batch->zone_count++] = (struct redzone){zone->address, (uint32_t)zone->length,
                                                                  action, paint->buffer, paint->clean_since};
    paint->busy = true;
    batch->paints[batch->count++] = paint;
}

struct fence batch_submit(struct batch *batch)
{
    struct fence fence = {0};
    if (!batch->count)
        return fence;
    lock_drop(&main_lock);
    bool queued =
        scanner_submit(batch->stream, &batch->work, batch->zone_count, !batch->work_follows, &fence);
    lock_take(&main_lock);
    for (size_t i = 0; i < batch->count; i++) {
        struct paint *paint = batch->paints[i];
        paint->busy = false;
        paint->present &= queued;
        if (fence.stream)
            paint->last = fence;
    }
    batch->count = batch->zone_count = 0;
    return fence;
}

bool batch_submit_and_wait(struct batch *batch)
{
    struct fence fence = batch_submit(batch);
    lock_drop(&main_lock);
    bool finished = waits_for_internal(fence);
    lock_take(&main_lock);
    return finished;
}
