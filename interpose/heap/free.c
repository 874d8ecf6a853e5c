#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/space.h"
#include "interpose/heap/trim.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

enum {
    /* cuMemFree unmaps a site's first few buffers, and all large ones; the rest are cached, to keep loops
     * fast. */
    QUARANTINED_PER_SITE = 16,
    ALWAYS_QUARANTINED = 256 << 20,
    /* Only scanned slots are trimmed, and another process may be waiting for the memory. */
    SCANNED_AT_ONCE = 32 << 20,
    /* Stale words in large structs come round again and again. After this many, only some get a trap. */
    DOUBTFUL_TRAPS_PER_SITE = 32,
};

bool heap_find(uint64_t address, struct heap_answer *answer)
{
    const struct slot *slot = space_slot_at(address);
    if (slot)
        *answer = (struct heap_answer){slot->buffer.record, slot->shape.padding,
                                       slot->site->never_quarantined, slot->mapping->pool->handle};
    return slot != NULL;
}

static struct slot *live_at(uint64_t address)
{
    struct slot *slot = space_slot_at(address);
    return slot && slot->state == SLOT_LIVE && slot->buffer.record.address == address ? slot : NULL;
}

/* Locked. Leaves the slot in no list. */
static void end_life(struct slot *slot)
{
    struct arena *arena = slot->home;
    DL_DELETE(arena->scanned, slot);
    arena->live -= slot->room;
    arena->idle += slot->room;
    arena->live_rounding -= slot_rounding(slot);
    arena->unused -= slot_unused(slot);
    slot->mapping->pool->used -= slot->shape.size;
    slot->site->guarded -= slot->shape.guarded;
    slot->state = SLOT_TAKEN;
}

/* Locked. Sets *needs_mark if the free is ordered only by the legacy stream's rule. */
static enum journal_quarantine trap_for(struct slot *slot, const struct stream *stream, bool *needs_mark)
{
    const struct use *unordered = NULL;
    for (const struct use *use = slot->uses; use < slot->uses + SLOT_USES; use++) {
        if (order_before(use->fence, stream))
            continue;
        if (stream && order_implied(use->fence, stream))
            *needs_mark = true;
        else if (!unordered || use->certain)
            unordered = use;
    }
    if (slot->site->never_quarantined)
        return QUARANTINE_NONE;
    if (slot->graphs)
        return QUARANTINE_GRAPH;
    if (!unordered)
        return QUARANTINE_NONE;
    uint64_t doubts = unordered->certain ? 0 : ++slot->site->uncertain_quarantines;
    if (doubts > DOUBTFUL_TRAPS_PER_SITE && doubts % DOUBTFUL_TRAPS_PER_SITE)
        return QUARANTINE_NONE;
    slot->buffer.record.other_stream = (uint16_t)unordered->fence.stream->id;
    return QUARANTINE_STREAM;
}

bool heap_free_ordered(uint64_t address, struct stream *stream, uint32_t site)
{
    lock_take();
    struct slot *slot = live_at(address);
    if (!slot) {
        lock_drop();
        return false;
    }
    /* A free is seen to finish only at a later mark, and a stream that exists to gather frees never gets one.
     * Nor does a blocking stream wait for the legacy one unless it is given real work. */
    struct arena *arena = slot->home;
    bool needs_mark = stream->waited || slot->buffer.record.stream != stream->id ||
                      (stream->blocking && stream->key.handle != CU_STREAM_LEGACY) ||
                      arena->mapped > trim_ceiling(slot->mapping->pool->device);
    enum journal_quarantine trap = slot->buffer.record.quarantine = trap_for(slot, stream, &needs_mark);
    struct fence freed = slot->freed = order_advance(stream);
    end_life(slot);
    records_close(&slot->buffer, site, stream->id);
    if (trap)
        traps_set(slot, stream);
    else if (dirty_put(slot, stream))
        dirty_flush(stream, false);
    needs_mark = (needs_mark || trap) && stream->marked < freed.tick;
    lock_drop();
    if (needs_mark)
        marks_place(freed);
    if (trap)
        traps_spring(100 * MICROSECOND);
    return true;
}

/* Locked; drops the lock for a while. The job is done with the slot, which is in no list. `freed` stays: the
 * owner before this one may not be done with a pool's slot. */
static void release_idle(struct slot *slot, struct stream *own)
{
    bool unused;
    enum journal_quarantine trap = trap_for(slot, NULL, &unused);
    if (!trap && !slot->site->never_quarantined &&
        (++slot->site->quarantined <= QUARANTINED_PER_SITE || slot->shape.size >= ALWAYS_QUARANTINED))
        trap = QUARANTINE_SAMPLED;
    if (!trap) {
        if (dirty_put(slot, own) || (own && slot->room >= SCANNED_AT_ONCE))
            dirty_flush(own, false);
        return;
    }
    records_quarantine(&slot->buffer, trap);
    traps_set(slot, own);
    struct fence last = {own, own ? own->tick : 0};
    lock_drop();
    waits_for_internal(last);
    traps_spring(0);
    lock_take();
}

/* Locked. The buffer's own context, and those of other work that names it. */
static size_t contexts_to_wait_for(const struct slot *slot, struct context *contexts[SLOT_USES + 1])
{
    size_t count = 0;
    if (!slot->mapping->pool->context)
        return 0;
    contexts[count++] = slot->mapping->pool->context;
    for (const struct use *use = slot->uses; use < slot->uses + SLOT_USES; use++)
        if (!order_passed(use->fence) && use->fence.stream->context != contexts[0])
            contexts[count++] = use->fence.stream->context;
    return count;
}

bool heap_free_now(uint64_t address, uint32_t site, CUresult *result)
{
    struct context *contexts[SLOT_USES + 1];
    lock_take();
    struct slot *slot = live_at(address);
    size_t count = slot ? contexts_to_wait_for(slot, contexts) : 0;
    struct context *near = !slot ? NULL : count ? contexts[0] : contexts_on(slot->mapping->pool->device);
    lock_drop();
    if (!slot)
        return false;
    *result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && *result == CUDA_SUCCESS; i++)
        *result = waits_for_context(contexts[i]);
    if (driver_error_is_sticky(*result))
        return true;
    struct stream *own = near ? streams_internal(near) : NULL;
    lock_take();
    slot = live_at(address);
    if (slot) {
        end_life(slot);
        records_close(&slot->buffer, site, 0);
        if (*result == CUDA_SUCCESS) {
            release_idle(slot, own);
        } else {
            slot->state = SLOT_PARKED;
            slot->idle_since = time_steady();
            DL_APPEND(slot->home->parked, slot);
        }
    }
    lock_drop();
    *result = CUDA_SUCCESS;
    return slot != NULL;
}

void heap_unpark(struct context *context, uint64_t idle_at)
{
    struct arena *arena = slot_arena(context->device);
    lock_take();
    for (struct slot *slot = arena->parked; slot;) {
        if (slot->mapping->pool->context != context || slot->idle_since >= idle_at) {
            slot = slot->next;
            continue;
        }
        DL_DELETE(arena->parked, slot);
        slot->state = SLOT_TAKEN;
        lock_drop();
        struct stream *own = streams_internal(context);
        lock_take();
        release_idle(slot, own);
        slot = arena->parked;
    }
    lock_drop();
}

/* Locked. */
static void unlist(struct slot *slot)
{
    if (slot->state == SLOT_LIVE) {
        end_life(slot);
        records_close(&slot->buffer, 0, 0);
    } else if (slot->state == SLOT_PARKED) {
        DL_DELETE(slot->home->parked, slot);
    } else if (slot->state == SLOT_DIRTY) {
        dirty_remove(slot);
    } else if (slot->state == SLOT_CACHED) {
        cache_remove(slot);
    } else {
        traps_remove(slot);
    }
}

void heap_forget_context(struct context *context)
{
    struct mapping *ended = NULL;
    lock_take();
    for (struct mapping *mapping = mappings_all(), *next; mapping; mapping = next) {
        next = mapping->next;
        if (mapping->pool->context != context && mapping->owner != context)
            continue;
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
            struct slot *slot = mapping->cells[cell];
            if (!slot || slot->busy || slot->state == SLOT_TAKEN) /* another thread has it */
                continue;
            unlist(slot);
            trim_end_slot(slot, &ended);
        }
    }
    lock_drop();
    mappings_destroy(ended);
}

void heap_each_live(void (*visit)(const struct journal_buffer *record, void *data), void *data)
{
    for (int index = 0; index < devices_count(); index++)
        for (const struct slot *slot = slot_arena(devices_at(index))->scanned; slot; slot = slot->next)
            if (slot->state == SLOT_LIVE)
                visit(&slot->buffer.record, data);
}
