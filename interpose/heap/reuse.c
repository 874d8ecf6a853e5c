/* A slot that takes a buffer of another geometry must be painted again, which costs a launch. That is much
 * for a small buffer and little for a large one, whose memory is also worth more. So small geometries get
 * slots of their own, and large ones share. */
#include "interpose/heap/reuse.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/budget.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/shortage.h"
#include "interpose/heap/slot.h"
#include "interpose/timeline/waits.h"

enum {
    WORKSPACE_SPREAD = 8, /* one slot serves workspaces down to this part of it */
    MOST_IDLE_TINY = 256 << 20,
    LARGEST_SMALL = 16 << 20,
    /* An index that wraps goes at least 2 GiB back, and must not find the rest of the slot there. */
    MOST_UNUSED = 1 << 30
};

/* Notes that the cache lacks this geometry, and returns whether it has lately lacked it before. */
static bool recurs(struct heap *heap, const struct geometry *geometry) REQUIRES(main_lock)
{
    uint64_t hash = hash_bytes(0, geometry, sizeof *geometry),
             *entry = &heap->missed[hash % MISSES_REMEMBERED];
    bool again = *entry == hash;
    *entry = hash;
    return again;
}

/* Geometries that come round in a loop would take slots from each other for ever, so they may make the heap
 * grow a little beyond what the job has needed. The smallest may also keep enough freed slots to fill a batch
 * of scans, however much other memory is idle. */
static bool may_grow(struct device_heap *device_heap, const struct geometry *geometry, uint64_t capacity)
    REQUIRES(main_lock)
{
    const struct slot_counters *bytes = &device_heap->bytes;
    uint64_t budget = device_heap->budget, needed = at_least(device_heap->most_live, bytes->live),
             rounding = geometry_rounding(geometry);
    bool recurring = recurs(device_heap->heap, geometry);
    if (mappings_have_cell(device_heap->heap, geometry))
        return true;
    if (bytes->rounding + rounding > budget || shortage_lasts(device_heap))
        return false;
    if (geometry->guarded && capacity <= LARGEST_TINY &&
        bytes->idle_tiny + capacity <= at_most(budget / 4, MOST_IDLE_TINY))
        return true;
    return device_heap->mapped + capacity <= needed + (recurring ? needed / 64 : 0);
}

/* What a buffer leaves unused cannot be given back while it lives. A large one may leave as much again as it
 * needs, while all of that together is small beside what the job has needed, and what the device has left. A
 * workspace is gone before anything else could want that memory. */
static struct capacities capacities_that_fit(const struct device_heap *device_heap,
                                             const struct geometry *geometry, uint64_t capacity,
                                             bool is_workspace) REQUIRES(main_lock)
{
    bool tight = device_heap->available < device_heap->most_live;
    bool large = geometry->guarded && capacity > LARGEST_SMALL;
    uint64_t allowed = less(tight ? device_heap->available / 64
                                  : device_heap->most_live / 8 + device_heap->budget / 2,
                            device_heap->bytes.unused),
             unused = geometry_is_cell(geometry) ? 0 : at_most(large ? capacity : capacity / 4, allowed);
    if (large && is_workspace && allowed && !tight)
        unused = (WORKSPACE_SPREAD - 1) * capacity;
    return (struct capacities){capacity, capacity + at_most(unused, MOST_UNUSED)};
}

/* A new slot can also serve whatever one did that is a little too small, and any smaller workspace. */
static void give_up_outgrown(struct device_heap *device_heap, const struct geometry *geometry,
                             struct capacities nearly, const struct stream *ordered) REQUIRES(main_lock)
{
    struct slot *outgrown = cache_find_alike(device_heap->heap, geometry, nearly, ordered), *next;
    struct capacities smaller = {at_least(nearly.most / WORKSPACE_SPREAD, LARGEST_SMALL) + 1, nearly.most};
    if (outgrown)
        cache_give_up(outgrown);
    for (struct slot *slot = device_heap->cached; slot; slot = next) {
        next = slot->next;
        if (slot->held_workspace && slot->idle_since && slot->geometry.guarded &&
            slot->geometry.pool == geometry->pool && slot_is_among(slot, smaller))
            cache_give_up(slot);
    }
}

/* A buffer that is wanted at once cannot rely on stream order, so it waits for the scan. */
static void flush(struct heap *heap, const struct stream *ordered, struct stream *worker) MAY_DROP(main_lock)
{
    struct fence scanned = dirty_flush(heap, worker, ordered != NULL);
    if (ordered)
        return;
    lock_drop(&main_lock);
    waits_for_internal(scanned);
    lock_take(&main_lock);
}

struct slot *reuse_find(struct heap *heap, const struct geometry *geometry,
                        const struct heap_request *request, struct stream *worker)
{
    const struct stream *ordered = request->stream;
    struct slot *slot = cache_find_equal(heap, geometry, ordered, request->flipped);
    if (slot)
        return slot;
    struct device_heap *device_heap = heap_on(heap, geometry->pool->device);
    uint64_t capacity = geometry_capacity(geometry);
    bool grows = may_grow(device_heap, geometry, capacity), large = capacity > LARGEST_SMALL;
    struct capacities fitting = capacities_that_fit(device_heap, geometry, capacity,
                                                    request->site->made_workspace && !request->site->guarded),
                      nearly = {capacity - at_most(capacity / 4, (fitting.most - capacity) / 2),
                                capacity - 1};
    struct slot *alike = cache_find_alike(heap, geometry, fitting, ordered);
    if (alike &&
        (!alike->paint.present || (!grows && capacity <= LARGEST_TINY && slot_is_stale(alike, worker))) &&
        !dirty_is_worth_flushing(heap, worker, geometry))
        return alike;
    if (grows && !request->flipped
            ? dirty_is_worth_flushing(heap, worker, geometry)
            : dirty_has(heap, worker, (struct capacities){large ? nearly.least : capacity, fitting.most})) {
        flush(heap, ordered, worker);
        slot = cache_find_equal(heap, geometry, ordered, request->flipped);
        alike = slot || grows ? NULL : cache_find_alike(heap, geometry, fitting, ordered);
    }
    if (slot || grows)
        return slot;
    if (!alike && large)
        give_up_outgrown(device_heap, geometry, nearly, ordered);
    return alike;
}

struct slot *reuse_find_unpainted(struct heap *heap, const struct geometry *geometry,
                                  const struct heap_request *request)
{
    if (!geometry->guarded || !request->site->repainted)
        return NULL;
    uint64_t capacity = geometry_capacity(geometry);
    struct slot *slot =
        cache_find_alike(heap, geometry, (struct capacities){capacity, capacity}, request->stream);
    return slot && !slot->paint.present && !slot->flipped && budget_refuses_repaint(heap, slot, request)
               ? slot
               : NULL;
}

struct slot *reuse_borrow(struct heap *heap, struct geometry *geometry, const struct heap_request *request,
                          struct stream *worker)
{
    const struct device_heap *device_heap = heap_on(heap, geometry->pool->device);
    struct geometry guarded = geometry_with_guard(*geometry, true);
    if (!geometry_is_cell(geometry) || geometry->size <= LARGEST_TINY || mappings_have_cell(heap, geometry) ||
        device_heap->bytes.live_rounding + geometry_rounding(&guarded) > device_heap->budget)
        return NULL;
    struct slot *slot = reuse_find(heap, &guarded, request, worker);
    if (slot)
        *geometry = guarded;
    return slot;
}
