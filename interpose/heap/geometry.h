/* Where a buffer and its redzones lie in a slot. This is arithmetic only. */
#pragma once

#include "interpose/heap/heap.h"
#include "interpose/redzones/paint.h"

enum {
    ARENA_ALIGNMENT = 4096 /* of a slot there */
};

/* All that decides the bounds. Buffers of equal geometry find the same redzones, and so can keep a slot's
 * paint. It is hashed as bytes, so it has no gaps. */
struct geometry {
    struct pool *pool;
    uint64_t size;
    uint64_t padding; /* on each side, from a suppression; a padded buffer has no redzones */
    uint32_t alignment;
    uint16_t guarded, in_arena; /* never both */
};

/* A range of capacities, both ends included. */
struct capacities {
    uint64_t least, most;
};

static inline bool geometry_equal(const struct geometry *one, const struct geometry *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

static inline struct geometry geometry_with_guard(struct geometry geometry, bool guarded)
{
    geometry.guarded = guarded;
    geometry.in_arena = false;
    return geometry;
}

static inline struct geometry geometry_in_arena(struct geometry geometry)
{
    geometry.guarded = false;
    geometry.in_arena = true;
    return geometry;
}

/* That of the request's buffer, without a guard. */
struct geometry geometry_for(const struct heap_request *request);
/* The capacity of a slot that is made for it. */
uint64_t geometry_capacity(const struct geometry *geometry);
/* Whether that slot is a cell of a slab. */
bool geometry_is_cell(const struct geometry *geometry);
/* What a guarded buffer spends on rounding up to whole pages; 0 for any other, and for one that is too large
 * for a cell, which would be rounded anyway. */
uint64_t geometry_rounding(const struct geometry *geometry);
/* Where the buffer starts in a slot of this capacity. `guard` is the edge that meets the guard page. */
uint64_t geometry_offset(const struct geometry *geometry, uint64_t capacity, option_choice guard);
/* Sets the zones for a buffer at `address`, in the slot from `start` to `end`. */
void geometry_outline(const struct geometry *geometry, uint64_t address, uint64_t start, uint64_t end,
                      struct paint *paint);
