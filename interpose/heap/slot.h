/* The heap's own structures. A mapping is device memory: one slot, or a slab of equal ones. A slot holds one
 * buffer at a time and remembers the last. Everything here is Locked. */
#pragma once

#include "interpose/buffers/records.h"
#include "interpose/heap/pools.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "kernels/redzones.h"

/* What decides a buffer's bounds in its slot. Equal shapes find the same redzones. */
struct shape {
    struct pool *pool;
    uint64_t size, padding;
    uint32_t alignment;
    uint32_t guarded;
};

struct mapping {
    uint64_t base, length;
    struct pool *pool;
    struct context *owner; /* set if it is cuMemAlloc memory, which ends with that context */
    uint64_t allocation;   /* the handle of its pages, or what cuMemAlloc gave */
    bool mapped;
    uint64_t access;
    uint64_t span_start, span_end; /* with the unmapped addresses around it */
    struct mapping *prev_in_space, *next_in_space;
    struct mapping *prev, *next;           /* all mappings */
    struct mapping *prev_open, *next_open; /* slabs with a vacant cell */
    uint64_t cell_size;
    uint32_t cell_count, cells_used, first_vacant;
    struct slot *cells[];
};

enum slot_state {
    SLOT_TAKEN, /* on its way to a new owner; in no list */
    SLOT_LIVE,
    SLOT_PARKED, /* freed while the device could not be waited for */
    SLOT_DIRTY,  /* freed, and not yet scanned */
    SLOT_CACHED,
    SLOT_ARMED,   /* trapped, and to be unmapped when `freed` has passed */
    SLOT_WATCHED, /* trapped, but it cannot be unmapped: its body is painted instead */
    SLOT_RETIRED, /* trapped and unmapped */
};

enum {
    SLOT_USES = 4,
    SLOT_ZONES = 2
};

struct use {
    struct fence fence;
    bool certain; /* an argument, not just a word inside a large struct */
};

struct slot {
    /* What each launch reads comes first, to share a cache line. */
    uint64_t start, room;
    enum slot_state state;
    bool painted, touched, waited_for;
    bool brought_forward; /* in the arena's `scanned`, since its last turn there */
    struct use uses[SLOT_USES];

    struct mapping *mapping;
    struct arena *home;
    struct shape shape;
    struct buffer buffer;
    struct site *site;

    uint32_t graphs;      /* nodes of live graphs that name it */
    bool busy;            /* a paint or scan is being submitted, so `ours` is not known yet */
    struct fence freed;   /* work from before the present or next owner ends here */
    struct fence ours;    /* and our last paint or scan here */
    uint64_t clean_since; /* launches before this one did no damage */
    uint64_t idle_since;  /* 0 if the cache has given it up */

    struct slot *prev, *next;             /* the list for its state */
    struct slot *prev_equal, *next_equal; /* cached with the same shape; or watched */
    struct slot *prev_alike, *next_alike; /* cached with about the same room */
    struct bin *equal, *alike;            /* those two lists, once it has been cached with this shape */
};

/* One for each device. */
struct arena {
    uint64_t mapped;
    uint64_t live, most_live;         /* room of live slots; the most at any launch */
    uint64_t idle;                    /* what trimming would give back */
    uint64_t rounding, live_rounding; /* of guarded slots, to whole pages */
    uint64_t wanted_for_guards; /* the most `live_rounding`, or all the budget once a guard was refused */
    uint64_t unused;            /* whole pages of live guarded slots, which were made for larger buffers */
    uint64_t watched_bytes;
    struct slot *scanned; /* live and watched slots, those most in need of a scan first */
    struct slot *cached;  /* oldest first */
    struct slot *watched; /* oldest first */
    struct slot *parked;
};

struct arena *slot_arena(const struct device *device);
uint64_t slot_budget(const struct device *device);

/* The last quarter of a budget is kept for sites that have no guarded buffer, so that each gets some. */
static inline uint64_t slot_common_share(uint64_t budget)
{
    return budget - budget / 4;
}

/* A range of room, both ends included. */
struct rooms {
    uint64_t least, most;
};

static inline bool slot_is_among(const struct slot *slot, struct rooms rooms)
{
    return slot->room >= rooms.least && slot->room <= rooms.most;
}

/* The room that a buffer of this shape needs. */
uint64_t slot_room_for(const struct shape *shape);
/* Whether that room is a cell of a slab. */
bool slot_is_cell(const struct shape *shape);
/* What the slot adds to the arena's `rounding`, and while it is live to its `unused`. */
uint64_t slot_rounding(const struct slot *slot);
uint64_t slot_unused(const struct slot *slot);
uint64_t slot_place(const struct slot *slot);
bool slot_has_zones(const struct slot *slot);
/* Returns how many it has. */
size_t slot_zones(const struct slot *slot, enum redzone_action action, struct redzone zones[SLOT_ZONES]);
struct redzone slot_body(const struct slot *slot, enum redzone_action action);
/* Whether nothing of the job's or ours can touch it any more. */
bool slot_is_quiet(const struct slot *slot);
