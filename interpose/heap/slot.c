#include "interpose/heap/slot.h"

#include <inttypes.h>
#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/heap/cache.h"
#include "interpose/timeline/order.h"

enum {
    STALE_AFTER_TICKS = 1024
};

#define TO(state) (1U << SLOT_##state)
#define TO_QUARANTINE (TO(UNMAP_PENDING) | TO(POISONED))
#define TO_FREED (TO(DIRTY) | TO(CACHED) | TO_QUARANTINE)

/* A new slot starts as reserved. It may become a spare, and in an arena may find no memory. Trimming ends
 * only cached and unmapped slots, but a context that is destroyed takes its slots with it in any state. */
static const struct {
    const char *name;
    unsigned moves;
} states[SLOT_STATES] = {
    [SLOT_RESERVED] = {"reserved", TO(LIVE) | TO(CACHED) | TO(GONE)},
    [SLOT_LIVE] = {"live", TO_FREED | TO(DEFERRED) | TO(GONE)},
    [SLOT_DEFERRED] = {"deferred", TO_FREED | TO(GONE)},
    [SLOT_DIRTY] = {"dirty", TO(CACHED) | TO(LIVE) | TO_QUARANTINE | TO(GONE)},
    [SLOT_CACHED] = {"cached", TO(RESERVED) | TO_QUARANTINE | TO(GONE)},
    [SLOT_UNMAP_PENDING] = {"unmap pending", TO(UNMAPPED) | TO(CACHED) | TO(GONE)},
    [SLOT_UNMAPPED] = {"unmapped", TO(CACHED) | TO(GONE)},
    [SLOT_POISONED] = {"poisoned", TO(CACHED) | TO(GONE)},
    [SLOT_GONE] = {"gone", 0},
};

const char *slot_state_name(enum slot_state state)
{
    return states[state].name;
}

static inline void list(struct slot **slots, struct slot *slot, bool enters)
{
    if (enters)
        DL_APPEND(*slots, slot);
    else
        DL_DELETE(*slots, slot);
}

static void queue_for_scans(struct slot *slot, bool enters) REQUIRES(main_lock)
{
    if (enters)
        scan_queue_add(&slot->device_heap->scan_queue, &slot->paint);
    else
        scan_queue_remove(&slot->device_heap->scan_queue, &slot->paint);
}

/* Adds the slot to the lists and counters of a state, or takes it out of them. A hot path knows both states,
 * and so gets only their cases. */
__attribute__((always_inline)) static inline void account(struct slot *slot, enum slot_state state,
                                                          bool enters) REQUIRES(main_lock)
{
    struct device_heap *device_heap = slot->device_heap;
    struct heap *heap = device_heap->heap;
    struct slot_counters *bytes = &device_heap->bytes;
    const struct geometry *geometry = &slot->geometry;
    uint64_t sign = enters ? 1 : -UINT64_C(1), capacity = sign * slot->capacity,
             rounding = sign * slot->rounding;
    switch (state) {
    case SLOT_LIVE:
        queue_for_scans(slot, enters);
        bytes->live += capacity;
        bytes->rounding += rounding;
        bytes->live_rounding += rounding;
        bytes->unused += sign * slot->unused;
        geometry->pool->used += sign * geometry->size;
        geometry->pool->live += capacity;
        slot->site->guarded += sign * geometry->guarded;
        slot->site->references += sign;
        if (slot->shape_guards)
            *slot->shape_guards += (uint8_t)sign;
        return;
    case SLOT_UNMAPPED:
        list(&heap->unmapped, slot, enters);
        heap->unmapped_count += sign;
        heap->unmapped_span += sign * (slot->mapping->span_end - slot->mapping->span_start);
        return;
    default: /* reserved or gone */
        return;

    /* In the other states it is idle. */
    case SLOT_DEFERRED:
        list(&device_heap->deferred, slot, enters);
        slot->site->references += sign;
        break;
    case SLOT_DIRTY:
        list(&heap->dirty[slot->scan_stream].slots, slot, enters);
        heap->dirty[slot->scan_stream].count += sign;
        heap->dirty[slot->scan_stream].bytes += capacity;
        break;
    case SLOT_CACHED:
        list(&device_heap->cached, slot, enters);
        if (enters)
            cache_link(slot);
        else
            cache_unlink(slot);
        break;
    case SLOT_UNMAP_PENDING:
        list(&heap->unmap_pending, slot, enters);
        heap->unmap_pending_count += sign;
        break;
    case SLOT_POISONED:
        list(&device_heap->poisoned, slot, enters);
        queue_for_scans(slot, enters);
        bytes->poisoned += capacity;
        break;
    }
    geometry->pool->freed += sign * geometry->size;
    bytes->idle += capacity;
    bytes->idle_tiny += geometry->guarded && slot->capacity <= LARGEST_TINY ? capacity : 0;
    bytes->rounding += rounding;
}

void slot_move(struct slot *slot, enum slot_state to)
{
    if (!(states[slot->state].moves & 1U << to))
        check_fatal("the slot at %#" PRIx64 " cannot go from %s to %s", slot->start, states[slot->state].name,
                    states[to].name);
    account(slot, slot->state, false);
    slot->state = to;
    account(slot, to, true);
}

bool slot_is_quiet(const struct slot *slot)
{
    return !slot->paint.busy && order_passed(slot->freed) && order_passed(slot->paint.last);
}

/* A pending scan repaints what it finds changed, so it must not meet a buffer with other bounds. */
bool slot_is_usable(const struct slot *slot, const struct stream *stream, bool keeps_paint)
{
    return order_before(slot->freed, stream) &&
           (keeps_paint || (!slot->paint.busy && order_before(slot->paint.last, stream)));
}

bool slot_is_stale(const struct slot *slot, const struct stream *stream)
{
    return slot->freed.stream != stream || stream->tick - slot->freed.tick > STALE_AFTER_TICKS;
}
