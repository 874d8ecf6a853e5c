#include "interpose/heap/slot.h"

#include <inttypes.h>
#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/heap/cache.h"
#include "interpose/timeline/order.h"

#define TO(state) (1U << SLOT_##state)
#define TO_QUARANTINE (TO(UNMAP_PENDING) | TO(POISONED))
#define TO_FREED (TO(DIRTY) | TO(CACHED) | TO_QUARANTINE)

/* A new slot starts as reserved. Trimming ends only cached and unmapped slots, but a context that is
 * destroyed takes its slots with it in any state. */
static const struct {
    const char *name;
    unsigned moves;
} states[SLOT_STATES] = {
    [SLOT_RESERVED] = {"reserved", TO(LIVE)},
    [SLOT_LIVE] = {"live", TO_FREED | TO(DEFERRED) | TO(GONE)},
    [SLOT_DEFERRED] = {"deferred", TO_FREED | TO(GONE)},
    [SLOT_DIRTY] = {"dirty", TO(CACHED) | TO_QUARANTINE | TO(GONE)},
    [SLOT_CACHED] = {"cached", TO(RESERVED) | TO_QUARANTINE | TO(GONE)},
    [SLOT_UNMAP_PENDING] = {"unmap pending", TO(UNMAPPED) | TO(GONE)},
    [SLOT_UNMAPPED] = {"unmapped", TO(GONE)},
    [SLOT_POISONED] = {"poisoned", TO(CACHED) | TO(GONE)},
    [SLOT_GONE] = {"gone", 0},
};

const char *slot_state_name(enum slot_state state)
{
    return states[state].name;
}

/* `sign` is 1 for a slot that enters its state and -1 for one that leaves it. The sums wrap as they should.
 */
static void count(const struct slot *slot, uint64_t sign) REQUIRES(main_lock)
{
    struct heap *heap = slot->device_heap->heap;
    struct slot_counters *bytes = &slot->device_heap->bytes;
    const struct geometry *geometry = &slot->geometry;
    if (slot->state == SLOT_RESERVED || slot->state == SLOT_GONE)
        return;
    if (slot->state == SLOT_UNMAPPED) {
        heap->unmapped_count += sign;
        heap->unmapped_span += sign * (slot->mapping->span_end - slot->mapping->span_start);
        return;
    }
    uint64_t rounding = geometry_rounding(geometry);
    bytes->rounding += sign * rounding;
    if (slot->state == SLOT_LIVE || slot->state == SLOT_DEFERRED)
        slot->site->references += sign;
    if (slot->state == SLOT_LIVE) {
        bytes->live += sign * slot->capacity;
        bytes->live_rounding += sign * rounding;
        bytes->unused += geometry->guarded ? sign * (slot->capacity - geometry->size - rounding) : 0;
        geometry->pool->used += sign * geometry->size;
        slot->site->guarded += sign * geometry->guarded;
        return;
    }
    bytes->idle += sign * slot->capacity;
    if (slot->state == SLOT_DIRTY) {
        heap->dirty[slot->scan_stream].count += sign;
        heap->dirty[slot->scan_stream].bytes += sign * slot->capacity;
    } else if (slot->state == SLOT_UNMAP_PENDING) {
        heap->unmap_pending_count += sign;
    } else if (slot->state == SLOT_POISONED) {
        bytes->poisoned += sign * slot->capacity;
    }
}

/* NULL for a state that has no list. */
static struct slot **list_of(const struct slot *slot) REQUIRES(main_lock)
{
    struct device_heap *device_heap = slot->device_heap;
    switch (slot->state) {
    case SLOT_DEFERRED:
        return &device_heap->deferred;
    case SLOT_DIRTY:
        return &device_heap->heap->dirty[slot->scan_stream].slots;
    case SLOT_CACHED:
        return &device_heap->cached;
    case SLOT_UNMAP_PENDING:
        return &device_heap->heap->unmap_pending;
    case SLOT_UNMAPPED:
        return &device_heap->heap->unmapped;
    case SLOT_POISONED:
        return &device_heap->poisoned;
    default:
        return NULL;
    }
}

static void leave_state(struct slot *slot) REQUIRES(main_lock)
{
    struct slot **list = list_of(slot);
    count(slot, -UINT64_C(1));
    if (list)
        DL_DELETE(*list, slot);
    if (slot->state == SLOT_LIVE || slot->state == SLOT_POISONED)
        scan_queue_remove(&slot->device_heap->scan_queue, &slot->paint);
    else if (slot->state == SLOT_CACHED)
        cache_unlink(slot);
}

static void enter_state(struct slot *slot) REQUIRES(main_lock)
{
    struct slot **list = list_of(slot);
    count(slot, 1);
    if (list)
        DL_APPEND(*list, slot);
    if (slot->state == SLOT_LIVE || slot->state == SLOT_POISONED)
        scan_queue_add(&slot->device_heap->scan_queue, &slot->paint);
    else if (slot->state == SLOT_CACHED)
        cache_link(slot);
}

void slot_move(struct slot *slot, enum slot_state to)
{
    if (!(states[slot->state].moves & 1U << to))
        check_fatal("the slot at %#" PRIx64 " cannot go from %s to %s", slot->start, states[slot->state].name,
                    states[to].name);
    leave_state(slot);
    slot->state = to;
    enter_state(slot);
}

bool slot_is_quiet(const struct slot *slot)
{
    return !slot->paint.busy && order_passed(slot->freed) && order_passed(slot->paint.last);
}
