/* A slot that takes a buffer of another geometry must be painted again, which costs a launch. That is much
 * for a small buffer and little for a large one, whose memory is also worth more. So small geometries get
 * slots of their own, and large ones share. */
#include "interpose/heap/reuse.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/mappings.h"
#include "interpose/timeline/waits.h"

enum {
    LARGEST_TINY = 4 << 20,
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

/* How far the heap may grow beyond what the job has needed, for one more slot. Geometries that come round in
 * a loop would take slots from each other for ever, so they are allowed more than one that is new. */
static uint64_t spare_for(uint64_t capacity, bool recurring, uint64_t needed, uint64_t budget)
{
    if (capacity > LARGEST_SMALL)
        return recurring ? needed / 32 : 0;
    if (!recurring)
        return needed / 32 + budget / 16;
    return (capacity > LARGEST_TINY ? needed / 32 : needed / 3) + budget / 8;
}

static bool may_grow(const struct device_heap *device_heap, const struct geometry *geometry,
                     uint64_t capacity) REQUIRES(main_lock)
{
    const struct slot_counters *bytes = &device_heap->bytes;
    uint64_t budget = device_heap->budget,
             needed = device_heap->most_live > bytes->live ? device_heap->most_live : bytes->live;
    uint64_t spare = spare_for(capacity, recurs(device_heap->heap, geometry), needed, budget);
    if (mappings_have_cell(device_heap->heap, geometry))
        return bytes->idle <= budget;
    return bytes->rounding + geometry_rounding(geometry) <= budget &&
           device_heap->mapped + capacity <= needed + spare;
}

/* What a buffer leaves unused cannot be given back while it lives. A large one may leave as much again as it
 * needs, out of that part of the budget which guards have never wanted. */
static struct capacities capacities_that_fit(const struct device_heap *device_heap,
                                             const struct geometry *geometry, uint64_t capacity)
    REQUIRES(main_lock)
{
    uint64_t taken = device_heap->wanted_for_guards + device_heap->bytes.unused, unused = capacity / 4;
    if (geometry_is_cell(geometry))
        unused = 0;
    else if (capacity > LARGEST_SMALL && geometry->guarded)
        unused = at_most(less(heap_common_budget(device_heap), taken), capacity);
    return (struct capacities){capacity, capacity + at_most(unused, MOST_UNUSED)};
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

struct slot *reuse_find(struct heap *heap, const struct geometry *geometry, const struct stream *ordered,
                        struct stream *worker)
{
    struct slot *slot = cache_find_equal(heap, geometry, ordered);
    if (slot)
        return slot;
    const struct device_heap *device_heap = heap_on(heap, geometry->pool->device);
    uint64_t capacity = geometry_capacity(geometry);
    bool grows = may_grow(device_heap, geometry, capacity), large = capacity > LARGEST_SMALL;
    struct capacities fitting = capacities_that_fit(device_heap, geometry, capacity),
                      nearly = {capacity - at_most(capacity / 4, (fitting.most - capacity) / 2),
                                capacity - 1};
    if (grows ? dirty_is_worth_flushing(heap, worker, geometry)
              : dirty_has(heap, worker, (struct capacities){large ? nearly.least : capacity, fitting.most})) {
        flush(heap, ordered, worker);
        slot = cache_find_equal(heap, geometry, ordered);
    }
    if (slot || grows)
        return slot;
    slot = cache_find_alike(heap, geometry, fitting, ordered);
    /* A new slot replaces one that is a little too small, since it can also serve whatever that one did. */
    struct slot *outgrown = !slot && large ? cache_find_alike(heap, geometry, nearly, ordered) : NULL;
    if (outgrown)
        cache_give_up(outgrown);
    return slot;
}
