#include "interpose/heap/cache.h"

#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/slot.h"

enum {
    /* A search looks at this many of a bin's newest slots, which are likely this stream's, and of its oldest,
     * which are likely finished. */
    SEARCH_DEPTH = 8,
    CLASSES_PER_DOUBLING = 8
};

static uint64_t class_step(uint64_t capacity)
{
    uint64_t step = power_of_two_in(capacity) / CLASSES_PER_DOUBLING;
    return step > DEVICE_PAGE ? step : DEVICE_PAGE;
}

/* The key of a class borrows `size` for the least capacity, and `padding` to tell cells from single slots. */
static struct geometry class_of(const struct geometry *geometry, uint64_t capacity)
{
    bool cell = geometry_is_cell(geometry);
    return (struct geometry){.pool = geometry->pool,
                             .size = cell ? capacity : capacity - capacity % class_step(capacity),
                             .padding = cell,
                             .guarded = geometry->guarded,
                             .in_arena = geometry->in_arena};
}

static struct bin *find_bin(struct heap *heap, const struct geometry *key) REQUIRES(main_lock)
{
    struct bin *bin;
    TABLE_FIND(heap->bins, key, bin);
    return bin;
}

static struct bin **recent_bin(struct heap *heap, const struct geometry *key) REQUIRES(main_lock)
{
    return &heap->recent_bins[hash_mix(0, key->size) % RECENT_BINS];
}

static struct bin *join_bin(struct heap *heap, struct geometry key) REQUIRES(main_lock)
{
    struct bin *bin = find_bin(heap, &key);
    if (!bin && (bin = metadata_alloc(sizeof *bin))) {
        bin->key = key;
        TABLE_ADD(heap->bins, bin);
        if (!TABLE_HOLDS(bin)) {
            metadata_free(bin, sizeof *bin);
            return NULL;
        }
    }
    if (bin)
        bin->members++;
    return bin;
}

static void leave_bin(struct heap *heap, struct bin *bin) REQUIRES(main_lock)
{
    if (!bin || --bin->members)
        return;
    ASSERT(!bin->slots);
    if (*recent_bin(heap, &bin->key) == bin)
        *recent_bin(heap, &bin->key) = NULL;
    HASH_DEL(heap->bins, bin);
    metadata_free(bin, sizeof *bin);
}

/* Without paint it is no better for its own geometry than for any other. A slot that gets no bin, for want of
 * memory, is still trimmed in the end. */
OFF_PATH void cache_link(struct slot *slot)
{
    struct heap *heap = slot->device_heap->heap;
    if (!slot->equal && slot->paint.present)
        slot->equal = join_bin(heap, slot->geometry);
    if (!slot->alike)
        slot->alike = join_bin(heap, class_of(&slot->geometry, slot->capacity));
    slot->idle_since = time_steady_coarse();
    if (slot->equal)
        DL_PREPEND2(slot->equal->slots, slot, prev_equal, next_equal);
    if (slot->alike && slot->paint.present)
        DL_PREPEND2(slot->alike->slots, slot, prev_alike, next_alike);
    else if (slot->alike) /* it has nothing to lose, so it counts as the oldest */
        DL_APPEND2(slot->alike->slots, slot, prev_alike, next_alike);
}

void cache_unlink(struct slot *slot)
{
    if (slot->equal)
        DL_DELETE2(slot->equal->slots, slot, prev_equal, next_equal);
    if (slot->alike)
        DL_DELETE2(slot->alike->slots, slot, prev_alike, next_alike);
}

void cache_forget_geometry(struct slot *slot)
{
    leave_bin(slot->device_heap->heap, slot->equal);
    slot->equal = NULL;
}

void cache_forget(struct slot *slot)
{
    cache_forget_geometry(slot);
    leave_bin(slot->device_heap->heap, slot->alike);
    slot->alike = NULL;
}

struct slot *cache_find_equal(struct heap *heap, const struct geometry *geometry, const struct stream *stream,
                              bool flipped)
{
    struct bin **recent = recent_bin(heap, geometry);
    if (!*recent || !geometry_equal(&(*recent)->key, geometry))
        *recent = find_bin(heap, geometry);
    const struct bin *bin = *recent;
    struct slot *newer = bin ? bin->slots : NULL, *older = newer;
    for (int i = 0; newer && i < SEARCH_DEPTH; i++, newer = newer->next_equal) {
        if (slot_is_usable(newer, stream, newer->paint.present && !newer->flipped && !flipped))
            return newer;
        older = older->prev_equal;
        if (slot_is_usable(older, stream, older->paint.present && !older->flipped && !flipped))
            return older;
    }
    return NULL;
}

/* It tries the oldest first, whose own geometry is the least likely to be asked for again. */
struct slot *cache_find_alike(struct heap *heap, const struct geometry *geometry,
                              struct capacities capacities, const struct stream *stream)
{
    for (struct geometry class = class_of(geometry, capacities.least); class.size <= capacities.most;
         class.size += class_step(class.size)) {
        const struct bin *bin = find_bin(heap, &class);
        struct slot *newer = bin ? bin->slots : NULL, *older = newer;
        for (int i = 0; newer && i < SEARCH_DEPTH; i++, newer = newer->next_alike) {
            older = older->prev_alike;
            if (slot_is_among(older, capacities) && slot_is_usable(older, stream, false))
                return older;
            if (slot_is_among(newer, capacities) && slot_is_usable(newer, stream, false))
                return newer;
        }
    }
    return NULL;
}

void cache_give_up(struct slot *slot)
{
    ASSERT(slot->state == SLOT_CACHED);
    cache_unlink(slot);
    cache_forget(slot);
    slot->idle_since = 0;
    DL_DELETE(slot->device_heap->cached, slot);
    DL_PREPEND(slot->device_heap->cached, slot);
}
