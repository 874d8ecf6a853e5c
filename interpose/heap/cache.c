#include "interpose/heap/cache.h"

#include <utlist.h>

#include "interpose/base/metadata.h"
#include "interpose/base/time.h"
#include "interpose/timeline/order.h"

/* A search looks at this many of a bin's newest slots, which are likely this stream's, and of its oldest,
 * which are likely finished. */
enum {
    LOOK = 8,
    CLASSES_PER_DOUBLING = 8
};

static struct bin {
    struct shape key;   /* a bin by room has alignment 0 */
    struct slot *slots; /* newest first */
    size_t members;     /* slots that come here when they are cached */
    UT_hash_handle hh;
} * bins;

static uint64_t class_step(uint64_t room)
{
    uint64_t step = (UINT64_C(1) << (63 - __builtin_clzll(room))) / CLASSES_PER_DOUBLING;
    return step > DEVICE_PAGE ? step : DEVICE_PAGE;
}

static struct shape class_of(const struct shape *shape, uint64_t room)
{
    bool cell = slot_is_cell(shape);
    return (struct shape){.pool = shape->pool,
                          .size = cell ? room : room - room % class_step(room),
                          .padding = cell,
                          .guarded = shape->guarded};
}

static struct bin *find(const struct shape *key)
{
    struct bin *bin;
    TABLE_FIND(bins, key, bin);
    return bin;
}

static struct bin *join(struct shape key)
{
    struct bin *bin = find(&key);
    if (!bin && (bin = metadata_alloc(sizeof *bin))) {
        bin->key = key;
        TABLE_ADD(bins, bin);
        if (!TABLE_HOLDS(bin)) {
            metadata_free(bin, sizeof *bin);
            return NULL;
        }
    }
    if (bin)
        bin->members++;
    return bin;
}

static void leave(struct bin *bin)
{
    if (!bin || --bin->members)
        return;
    HASH_DEL(bins, bin);
    metadata_free(bin, sizeof *bin);
}

/* A slot that finds no bin, for want of memory, is still trimmed in the end. */
void cache_put(struct slot *slot)
{
    if (!slot->equal)
        slot->equal = join(slot->shape);
    if (!slot->alike)
        slot->alike = join(class_of(&slot->shape, slot->room));
    slot->state = SLOT_CACHED;
    slot->idle_since = time_steady_coarse();
    DL_APPEND(slot->home->cached, slot);
    if (slot->equal)
        DL_PREPEND2(slot->equal->slots, slot, prev_equal, next_equal);
    if (slot->alike)
        DL_PREPEND2(slot->alike->slots, slot, prev_alike, next_alike);
}

void cache_remove(struct slot *slot)
{
    slot->state = SLOT_TAKEN;
    DL_DELETE(slot->home->cached, slot);
    if (slot->equal)
        DL_DELETE2(slot->equal->slots, slot, prev_equal, next_equal);
    if (slot->alike)
        DL_DELETE2(slot->alike->slots, slot, prev_alike, next_alike);
}

void cache_forget(struct slot *slot)
{
    leave(slot->equal);
    leave(slot->alike);
    slot->equal = slot->alike = NULL;
}

/* A pending scan repaints what it finds changed, so it must not meet a buffer with other bounds. */
static bool usable(const struct slot *slot, const struct stream *stream, bool keeps_paint)
{
    return order_before(slot->freed, stream) &&
           (keeps_paint || (!slot->busy && order_before(slot->ours, stream)));
}

static struct slot *taken(struct slot *slot)
{
    cache_remove(slot);
    return slot;
}

static struct slot *find_equal(const struct shape *shape, const struct stream *stream)
{
    const struct bin *bin = find(shape);
    struct slot *newer = bin ? bin->slots : NULL, *older = newer;
    for (int i = 0; newer && i < LOOK; i++, newer = newer->next_equal) {
        if (usable(newer, stream, newer->painted))
            return newer;
        older = older->prev_equal;
        if (usable(older, stream, older->painted))
            return older;
    }
    return NULL;
}

struct slot *cache_take_painted(const struct shape *shape, const struct stream *stream)
{
    struct slot *slot = find_equal(shape, stream);
    return slot && slot->painted ? taken(slot) : NULL;
}

struct slot *cache_take_equal(const struct shape *shape, const struct stream *stream)
{
    struct slot *slot = find_equal(shape, stream);
    return slot ? taken(slot) : NULL;
}

/* The oldest first: its own shape is the least likely to come again. */
struct slot *cache_take_alike(const struct shape *shape, struct rooms rooms, const struct stream *stream)
{
    for (struct shape class = class_of(shape, rooms.least); class.size <= rooms.most;
         class.size += class_step(class.size)) {
        const struct bin *bin = find(&class);
        struct slot *newer = bin ? bin->slots : NULL, *older = newer;
        for (int i = 0; newer && i < LOOK; i++, newer = newer->next_alike) {
            older = older->prev_alike;
            if (slot_is_among(older, rooms) && usable(older, stream, false))
                return taken(older);
            if (slot_is_among(newer, rooms) && usable(newer, stream, false))
                return taken(newer);
        }
    }
    return NULL;
}

void cache_give_up(struct slot *slot)
{
    cache_forget(slot);
    slot->state = SLOT_CACHED;
    slot->idle_since = 0;
    DL_PREPEND(slot->home->cached, slot);
}
