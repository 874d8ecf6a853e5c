/* An arena serves large tensors on a device that is too full to keep a mapping for each size. It is one long
 * range of addresses, whose slots are of any length and have redzones but no guard pages. What a freed slot
 * leaves can be split and merged without the driver.
 *
 * Memory is mapped under it in chunks, as slots need it. A chunk that has no slot can be given back, so gaps
 * never make a job run out of memory. */
#pragma once

#include "interpose/heap/types.h"

enum {
    ARENA_CHUNK = 8 << 20
};

struct arena_chunk {
    uint64_t handle;
    bool mapped;       /* changes with arena_lock held too */
    uint32_t slots;    /* that lie in it, wholly or in part */
    struct fence used; /* work on what are now its gaps ends here */
    uint64_t idle_since;
};

struct tensor_arena {
    struct mapping *mapping;
    uint64_t mapped GUARDED_BY(main_lock), taken
        GUARDED_BY(main_lock);                /* the bytes of chunks, and of slots */
    size_t chunk_count GUARDED_BY(main_lock); /* later ones have never had a slot */
    struct arena_chunk chunks[] GUARDED_BY(main_lock);
};

struct arena_chunk *arena_chunk_at(struct tensor_arena *arena, uint64_t address) REQUIRES(main_lock);
/* The mapped bytes that are in no slot. The arena may be NULL. */
uint64_t arena_gaps(const struct tensor_arena *arena) REQUIRES(main_lock);

/* Whether an arena could hold such a buffer. */
bool arena_suits(const struct heap *heap, const struct heap_request *request);
/* Whether the device's arena has room for the geometry without more memory. */
bool arena_has_room(struct device_heap *device_heap, const struct geometry *geometry, struct stream *stream)
    REQUIRES(main_lock);
/* A reserved slot that work on the stream may use. Call it inside a context scope. */
CUresult arena_new_slot(struct device_heap *device_heap, const struct geometry *geometry,
                        struct stream *stream, struct slot **slot) EXCLUDES(main_lock);
/* Another of this one's capacity, at the next place that fits; NULL if that would need more memory. */
struct slot *arena_slot_after(const struct slot *slot, struct stream *stream) REQUIRES(main_lock);
/* For mappings_destroy_slot. */
void arena_remove(const struct slot *slot, uint32_t cell) REQUIRES(main_lock);

/* Gives back chunks without slots while the device has more than `most` bytes mapped, and any that has had
 * none since the steady time `idle_before`. Returns whether there were any. */
bool arena_trim(struct device_heap *device_heap, uint64_t most, uint64_t idle_before) EXCLUDES(main_lock);
/* The stream's last tick that such chunks wait for. The arena may be NULL. */
uint64_t arena_last_use(const struct tensor_arena *arena, const struct stream *stream) REQUIRES(main_lock);
