/* The heap's own structures.
 *
 * A buffer is what the job asked for: an address and an exact size.
 *
 * A slot is the memory around one buffer. It holds one buffer at a time, and remembers the last.
 *
 * A mapping is one allocation of device memory. It is either a single slot, usually with unmapped guard pages
 * on both sides, or a slab. A slab is cut into equal slots, its cells, which have redzones but no guard
 * pages. On a device that is nearly full there is also an arena, whose slots are of any length (arena.h).
 *
 * The heap owns all mappings. Its budget, counters and most of its lists are kept for each device. */
#pragma once

#include <stdatomic.h>

#include "interpose/buffers/records.h"
#include "interpose/heap/geometry.h"
#include "interpose/redzones/sweep.h"

/* slot.c has the moves between these. */
enum slot_state {
    SLOT_RESERVED,      /* new or taken from the cache, and about to get a buffer */
    SLOT_LIVE,          /* the job owns its buffer */
    SLOT_DEFERRED,      /* freed by a cuMemFree that could not wait for the device */
    SLOT_DIRTY,         /* freed, and its redzones are not yet scanned */
    SLOT_CACHED,        /* ready for a new buffer */
    SLOT_UNMAP_PENDING, /* quarantined, and to be unmapped once its free has completed */
    SLOT_UNMAPPED,      /* quarantined; only its addresses are left */
    SLOT_POISONED,      /* quarantined, but without guard pages: the buffer itself is painted instead */
    SLOT_GONE,          /* about to be destroyed */
    SLOT_STATES
};

struct slot {
    /* What each launch reads comes first, to share cache lines. */
    uint64_t start, capacity;
    enum slot_state state GUARDED_BY(main_lock); /* only slot_move sets it */
    bool excused GUARDED_BY(main_lock);          /* a suppression keeps it out of quarantine */
    bool waited_for GUARDED_BY(main_lock);       /* a launch has been held back for its unmapping once */
    bool held_workspace GUARDED_BY(main_lock);   /* its last buffer was freed before any other was made */
    bool renewed GUARDED_BY(main_lock);          /* it has had more than one buffer since its last scan */
    bool flipped GUARDED_BY(main_lock);          /* its buffer and paint lie as for GUARD_BEFORE */
    struct device_heap *device_heap;
    struct paint paint GUARDED_BY(main_lock); /* `busy` is also set while it is being unmapped */

    struct mapping *mapping;
    struct geometry geometry GUARDED_BY(main_lock);
    uint64_t rounding GUARDED_BY(main_lock);           /* geometry_rounding of that */
    uint64_t unused GUARDED_BY(main_lock);             /* whole pages that a guarded one does not need */
    struct buffer buffer GUARDED_BY(main_lock);        /* in a private pool, the extent */
    struct private_slot *member GUARDED_BY(main_lock); /* set while it is in one */
    struct site *site GUARDED_BY(main_lock);           /* of the allocation; valid while live or deferred */
    uint32_t graph_references GUARDED_BY(main_lock);   /* nodes of live graphs that were given the buffer */
    bool sync_memops GUARDED_BY(main_lock);
    uint8_t *
        shape_guards GUARDED_BY(main_lock); /* the count that, while it is live, its guard is in, if any */
    uint32_t scan_stream GUARDED_BY(main_lock); /* while dirty: the id of the stream that is to scan it */
    struct fence freed GUARDED_BY(main_lock);   /* work from before the present or next buffer ends here */
    uint64_t idle_since GUARDED_BY(main_lock);  /* cached or deferred; 0 if the cache has given it up */

    struct slot *prev, *next;             /* the list of its state */
    struct slot *prev_equal, *next_equal; /* cached with the same geometry */
    struct slot *prev_alike, *next_alike; /* cached with about the same capacity */
    struct bin *equal, *alike;            /* the heads of those two lists, kept from one buffer to the next */
};

struct private_slot {
    struct slot *slot; /* always live */
    struct private_pool *pool;
    struct buffer newest;             /* the slot is vacant once this has been freed */
    uint64_t capture;                 /* as in its request */
    struct private_slot *prev, *next; /* the pool's `vacant` */
};

/* It lasts as long as it has a slot. */
struct private_pool {
    struct private_key key;
    struct private_slot *vacant; /* longest vacant first */
    size_t slots;
    UT_hash_handle hh;
};

struct mapping {
    uint64_t base, length;
    struct pool *pool;
    struct context *owner;         /* set if it is cuMemAlloc memory, which ends with that context */
    uint64_t allocation;           /* the handle of its pages, or what cuMemAlloc gave */
    bool mapped;                   /* cleared only by the thread that has made its slot busy */
    uint64_t access;               /* devices that may reach it; changes with access_lock held alone */
    uint64_t span_start, span_end; /* with the unmapped addresses around it */

    struct mapping *prev, *next;                   /* the heap's `mappings` */
    struct mapping *prev_open, *next_open;         /* the heap's `open_slabs` */
    struct mapping *prev_in_space, *next_in_space; /* the space's `by_address` */
    struct mapping *next_to_open;                  /* while heap_set_access works through a pool */

    struct tensor_arena *arena; /* if set, the cells are its slots in order of address, and none is vacant */
    uint64_t cell_size;         /* a single slot counts as one cell */
    uint32_t cell_count;
    uint32_t cells_used GUARDED_BY(main_lock);
    uint32_t first_vacant GUARDED_BY(main_lock); /* no vacant cell comes before this one */
    struct slot *cells[] GUARDED_BY(main_lock);
};

/* Cached slots of one geometry, or of one class of capacity. */
struct bin {
    struct geometry key; /* a class has alignment 0 */
    struct slot *slots;  /* newest first */
    size_t members;      /* slots that point here, cached or not */
    UT_hash_handle hh;
};

struct dirty_list {
    struct slot *slots; /* oldest first */
    size_t count;
    uint64_t bytes;
};

/* The byte counts that slot_move keeps for a device. */
struct slot_counters {
    uint64_t live;          /* the capacity of live slots */
    uint64_t idle;          /* of freed slots that are still mapped: what trimming could give back */
    uint64_t idle_tiny;     /* the part of that in guarded slots of up to LARGEST_TINY */
    uint64_t poisoned;      /* the part of that which is poisoned */
    uint64_t rounding;      /* what mapped, guarded slots spend on rounding their buffers up to whole pages */
    uint64_t live_rounding; /* the part of that in live slots */
    uint64_t unused;        /* whole pages of live guarded slots that were made for larger buffers */
};

/* Slots that were unmapped for lack of device memory, although the job had needed as much before. */
struct shortage {
    uint64_t slots;
    uint64_t mapped; /* all that the heap could have then */
    uint64_t until;  /* the steady time at which it is forgotten */
};

struct device_heap {
    struct heap *heap;
    const struct device *device;
    uint64_t budget;          /* for `rounding`; other limits are parts of it */
    uint64_t budget_for_any;  /* the part that any buffer may take, however many of its shape have a guard */
    uint64_t budget_unshared; /* the vacant slots that private pools may have before any is shared */
    struct pool tensors;

    struct slot_counters bytes GUARDED_BY(main_lock);
    uint64_t mapped GUARDED_BY(main_lock);
    uint64_t vacant_private GUARDED_BY(main_lock); /* the capacity of vacant slots in private pools */
    uint64_t most_live GUARDED_BY(main_lock);      /* at any launch */
    bool refused_guard GUARDED_BY(main_lock);
    uint64_t available GUARDED_BY(main_lock);        /* free or idle, when the heap last grew */
    const struct slot *newest GUARDED_BY(main_lock); /* that of the last allocation; only to compare with */
    struct shortage shortage GUARDED_BY(main_lock);
    struct tensor_arena *arena GUARDED_BY(main_lock);

    struct scan_queue scan_queue GUARDED_BY(main_lock); /* the paint of live and poisoned slots */
    struct slot *deferred GUARDED_BY(main_lock);
    struct slot *cached GUARDED_BY(main_lock);   /* oldest first, which is the order of trimming */
    struct slot *poisoned GUARDED_BY(main_lock); /* oldest first */
};

enum {
    LARGEST_TINY = 4 << 20, /* slot */
    SPACE_ROOT_BITS = 14,
    SPACE_LEAD = 4,
    MISSES_REMEMBERED = 512,
    DEMANDS_REMEMBERED = 32,
    RECENT_BINS = 256,
    SHAPE_COUNTS = 32768
};

/* Device addresses: one large reservation, and a directory from any address to its mapping. */
struct space {
    /* This comes first, so that the rest lies beside the heap's other members. */
    struct space_leaf *directory[1 << SPACE_ROOT_BITS] GUARDED_BY(main_lock);

    atomic_bool tried; /* to reserve; after that `reserved` and `reserved_size` do not change */
    uint64_t reserved, reserved_size;

    uint64_t low GUARDED_BY(main_lock); /* every mapping lies within `size` bytes from here */
    uint64_t size GUARDED_BY(main_lock);
    uint64_t cursor GUARDED_BY(main_lock);             /* where the search for the next span starts */
    struct mapping *by_address GUARDED_BY(main_lock);  /* those in the reservation */
    struct mapping *past_cursor GUARDED_BY(main_lock); /* the first of them after the cursor */
    uint64_t slots_ended GUARDED_BY(main_lock);
    struct shortcut *last_rested[SPACE_LEAD] GUARDED_BY(main_lock); /* a ring, for space_note_rested */
    size_t rested GUARDED_BY(main_lock);
    /* Slots that were looked up lately, by a hash of the address. The directory is sparse, so each level is a
     * cache miss. An entry is good until any slot ends. */
    struct shortcut {
        struct slot *slot;
        uint64_t slots_ended;
        const void *follower, *followers_slot; /* only to prefetch */
    } * shortcuts GUARDED_BY(main_lock);       /* made with the first mapping */
};

struct heap {
    struct space space;
    struct heap_config config;
    atomic_bool stands_in;
    struct pool *_Atomic pools;

    struct mapping *mappings GUARDED_BY(main_lock);   /* all that have a slot */
    struct mapping *open_slabs GUARDED_BY(main_lock); /* those with a vacant cell */
    struct bin *bins GUARDED_BY(main_lock);
    struct bin *
        recent_bins[RECENT_BINS] GUARDED_BY(main_lock); /* by a hash of the size, to spare the table */
    struct private_pool *private_pools GUARDED_BY(main_lock);

    struct slot *unmap_pending GUARDED_BY(main_lock); /* oldest first */
    atomic_size_t unmap_pending_count;                /* so that it can be read without the lock */
    struct slot *unmapped GUARDED_BY(main_lock);      /* oldest first */
    size_t unmapped_count GUARDED_BY(main_lock);
    uint64_t unmapped_span GUARDED_BY(main_lock); /* the addresses that they keep */

    struct sweep_allowance sweep_allowance GUARDED_BY(main_lock);
    uint64_t repaints_paid_until GUARDED_BY(main_lock); /* a steady time */
    bool refused_repaint GUARDED_BY(main_lock);
    bool saw_damage GUARDED_BY(main_lock);
    struct device_heap devices[JOURNAL_MOST_DEVICES];
    uint64_t missed[MISSES_REMEMBERED] GUARDED_BY(main_lock); /* hashes of geometries that the cache lacked */
    struct demand {
        uint64_t geometry;                               /* its hash */
        unsigned slots;                                  /* doubles each time that it needs a new one */
    } demands[DEMANDS_REMEMBERED] GUARDED_BY(main_lock); /* a ring */
    size_t demand_count GUARDED_BY(main_lock);
    /* By a hash of site and size: live buffers that have a guard only because few of their shape do. */
    uint8_t shape_guards[SHAPE_COUNTS] GUARDED_BY(main_lock);
    struct dirty_list dirty[STREAM_LIMIT + 1] GUARDED_BY(main_lock); /* by `scan_stream` */
};

static inline struct device_heap *heap_on(struct heap *heap, const struct device *device)
{
    return &heap->devices[device->index];
}
