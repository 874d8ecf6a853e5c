/* Taking over another shape's slot costs a launch, to paint it. That is much for a small buffer and little
 * for a large one, whose memory is also worth more. So small shapes get slots of their own, and large ones
 * share. */
#include "interpose/heap/reuse.h"

#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/mappings.h"
#include "interpose/timeline/waits.h"

enum {
    MISSES_REMEMBERED = 512,
    LARGEST_TINY = 4 << 20,
    LARGEST_SMALL = 16 << 20,
    /* An index that wraps goes at least 2 GiB back, and must not find the rest of the slot there. */
    MOST_UNUSED = 1 << 30
};

/* Whether the cache has lately lacked this very shape before. */
static bool recurs(const struct shape *shape)
{
    static uint64_t missed[MISSES_REMEMBERED];
    uint64_t hash = hash_bytes(0, shape, sizeof *shape), *place = &missed[hash % MISSES_REMEMBERED];
    bool again = *place == hash;
    *place = hash;
    return again;
}

/* How far the heap may grow beyond what the job has needed, for one more slot. Shapes that come round in a
 * loop would take slots from each other for ever, so they get more than one that is new. */
static uint64_t spare_for(uint64_t room, bool recurring, uint64_t needed, uint64_t budget)
{
    if (room > LARGEST_SMALL)
        return recurring ? needed / 32 : 0;
    if (!recurring)
        return needed / 32 + budget / 16;
    return (room > LARGEST_TINY ? needed / 32 : needed / 3) + budget / 8;
}

static bool may_grow(const struct shape *shape, uint64_t room)
{
    const struct device *device = shape->pool->device;
    const struct arena *arena = slot_arena(device);
    uint64_t rounding = shape->guarded ? room - shape->size : 0, budget = slot_budget(device);
    uint64_t needed = arena->most_live > arena->live ? arena->most_live : arena->live;
    uint64_t spare = spare_for(room, recurs(shape), needed, budget);
    if (mappings_have_cell(shape))
        return arena->idle <= budget;
    return arena->rounding + rounding <= budget && arena->mapped + room <= needed + spare;
}

/* What a buffer leaves unused cannot be given back while it lives. A large one may leave as much again as it
 * needs, out of that part of the budget which guards have never wanted. */
static struct rooms rooms_that_fit(const struct shape *shape, uint64_t room)
{
    const struct arena *arena = slot_arena(shape->pool->device);
    uint64_t budget = slot_budget(shape->pool->device), share = slot_common_share(budget),
             taken = arena->wanted_for_guards + arena->unused, unused = room / 4;
    if (slot_is_cell(shape))
        unused = 0;
    else if (room > LARGEST_SMALL && shape->guarded)
        unused = at_most(less(share, taken), room);
    return (struct rooms){room, room + at_most(unused, MOST_UNUSED)};
}

static void flush(const struct stream *ordered, struct stream *worker)
{
    struct fence scanned = dirty_flush(worker, ordered != NULL);
    if (ordered)
        return;
    lock_drop();
    waits_for_internal(scanned);
    lock_take();
}

struct slot *reuse_slot(const struct shape *shape, const struct stream *ordered, struct stream *worker)
{
    struct slot *slot = cache_take_equal(shape, ordered);
    if (slot)
        return slot;
    uint64_t room = slot_room_for(shape);
    bool grows = may_grow(shape, room);
    struct rooms fitting = rooms_that_fit(shape, room),
                 nearly = {room - at_most(room / 4, (fitting.most - room) / 2), room - 1};
    bool large = room > LARGEST_SMALL;
    if (grows ? dirty_worth_flushing(worker, shape)
              : dirty_has(worker, (struct rooms){large ? nearly.least : room, fitting.most})) {
        flush(ordered, worker);
        slot = cache_take_equal(shape, ordered);
    }
    if (slot || grows)
        return slot;
    slot = cache_take_alike(shape, fitting, ordered);
    /* The new slot will also serve whatever one that is a little too small has served. */
    struct slot *outgrown = !slot && large ? cache_take_alike(shape, nearly, ordered) : NULL;
    if (outgrown)
        cache_give_up(outgrown);
    return slot;
}
