#include "interpose/heap/quarantine.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

enum {
    MOST_UNMAPPED = 16384,
    MOST_EVICTIONS = 8,         /* for each new poisoned slot */
    LEAST_POISONED = 256 << 10, /* bytes that are allowed even with no budget */
};

/* The oldest go back to the cache, without their paint. */
static void evict_poisoned(struct device_heap *device_heap, uint64_t allowed, size_t most) REQUIRES(main_lock)
{
    for (size_t i = 0;
         i < most && device_heap->bytes.poisoned > allowed && slot_is_quiet(device_heap->poisoned); i++) {
        struct slot *oldest = device_heap->poisoned;
        records_drop(&oldest->buffer);
        oldest->paint.present = false;
        slot_move(oldest, SLOT_CACHED);
    }
}

void quarantine_release_poisoned(struct device_heap *device_heap)
{
    lock_take(&main_lock);
    evict_poisoned(device_heap, 0, SIZE_MAX);
    lock_drop(&main_lock);
}

/* The start of the freed buffer becomes the slot's only zone, which shows writes but not reads. */
static void poison(struct slot *slot) REQUIRES(main_lock)
{
    struct device_heap *device_heap = slot->device_heap;
    evict_poisoned(device_heap, device_heap->budget / 8 + LEAST_POISONED, MOST_EVICTIONS);
    slot->paint.present = false;
    slot->paint.zone_count = 1;
    slot->paint.zones[0] =
        (struct zone){slot->buffer.record.address, at_most(slot->geometry.size, REDZONE_LONGEST)};
    slot_move(slot, SLOT_POISONED);
    scan_queue_promote(&device_heap->scan_queue, &slot->paint);
}

void quarantine_add(struct slot *slot, struct stream *stream)
{
    const struct heap_config *config = &slot->device_heap->heap->config;
    bool can_unmap = slot->geometry.guarded;
    struct batch batch;
    batch_begin(&batch, stream, 0);
    bool reachable = stream && order_before(slot->freed, stream) && batch_can_reach(&batch, &slot->paint);
    if (reachable && slot->paint.present)
        batch_add(&batch, &slot->paint, REDZONE_SCAN);
    if (can_unmap) {
        slot->waited_for = false;
        slot_move(slot, SLOT_UNMAP_PENDING);
    } else {
        poison(slot);
        if (reachable)
            batch_add(&batch, &slot->paint, REDZONE_PAINT);
    }
    batch_submit(&batch);
    if (can_unmap && config->on_unmap_pending)
        config->on_unmap_pending();
}

/* Unmapped slots cost only addresses, and the oldest give those up when there are too many. */
static void unmap(struct slot *slot) MAY_DROP(main_lock) REQUIRES(unmap_lock)
{
    struct heap *heap = slot->device_heap->heap;
    struct mapping *emptied = NULL;
    slot->paint.busy = true;
    lock_drop(&main_lock);
    mappings_unmap(heap, slot->mapping);
    lock_take(&main_lock);
    slot->paint.busy = false;
    slot_move(slot, SLOT_UNMAPPED);
    while (heap->unmapped &&
           (heap->unmapped_count > MOST_UNMAPPED || heap->unmapped_span > space_for_unmapped(&heap->space)))
        mappings_destroy_slot(heap->unmapped, &emptied);
    lock_drop(&main_lock);
    mappings_destroy(heap, emptied);
    lock_take(&main_lock);
}

/* With unmap_lock held, no slot is being unmapped, and no unmapped one is destroyed. */
void quarantine_lift(struct heap *heap, uint64_t address, struct context *context)
{
    struct context_scope scope;
    if (!contexts_enter(context, &scope))
        return;
    lock_take(&unmap_lock);
    lock_take(&main_lock);
    struct slot *slot = space_slot_at(&heap->space, address);
    enum slot_state state = slot && slot->buffer.record.address == address ? slot->state : SLOT_GONE;
    if (state == SLOT_UNMAP_PENDING || state == SLOT_POISONED) {
        records_drop(&slot->buffer);
        slot->paint.present = false;
        slot_move(slot, SLOT_CACHED);
    }
    lock_drop(&main_lock);
    if (state == SLOT_UNMAPPED)
        mappings_remap(slot);
    lock_drop(&unmap_lock);
    contexts_leave(&scope);
}

/* A slot whose work outlasts a long wait is not waited for again, so that it cannot slow every launch. */
static void wait_for_newest(struct heap *heap, uint64_t limit) EXCLUDES(main_lock)
{
    struct fence freed = {0}, scanned = {0};
    lock_take(&main_lock);
    struct slot *newest = heap->unmap_pending ? heap->unmap_pending->prev : NULL;
    if (newest && !newest->waited_for) {
        freed = newest->freed;
        scanned = newest->paint.last;
        newest->waited_for = limit >= MILLISECOND;
    }
    lock_drop(&main_lock);
    if (waits_for(freed, limit))
        waits_for(scanned, limit);
}

/* unmap_lock keeps a launch from overtaking another thread that is half-way through unmapping its buffer. */
OFTEN bool heap_unmap_quarantined(struct heap *heap, uint64_t wait)
{
    if (!heap->unmap_pending_count)
        return false;
    if (wait)
        wait_for_newest(heap, wait);
    lock_take(&unmap_lock);
    lock_take(&main_lock);
    for (struct slot *slot = heap->unmap_pending; slot;)
        if (slot_is_quiet(slot)) {
            unmap(slot);
            slot = heap->unmap_pending;
        } else {
            slot = slot->next;
        }
    lock_drop(&main_lock);
    lock_drop(&unmap_lock);
    return heap->unmap_pending_count != 0;
}
