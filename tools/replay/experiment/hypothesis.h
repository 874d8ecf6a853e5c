/* One tile shape on trial: the real kernel is varied, and must then end where that shape predicts. */
#pragma once

#include "tools/replay/experiment/extents.h"
#include "tools/replay/experiment/shape.h"

/* How well the trials support a shape, the weakest first. */
enum support {
    REFUTED,
    UNTESTED,
    SHOWN_AS_ONE_TILE, /* several smaller tiles side by side would look the same */
    SHOWN_BY_GRID,
    SHOWN_BY_COUNT, /* a multiple of the real tile would pass too */
    SHOWN_BY_SIZE
};

struct hypothesis {
    struct extents *extents;
    const struct tile_shape *shape;
    enum support support;
    text_list evidence;   /* for it, or in the last line against it */
    uint64_t masked_size; /* a size along which the kernel was seen to stop exactly, or 0 */

    enum dimension dimension; /* the edge under test */
    enum support edges[DIMENSION_COUNT];
    bool fills[DIMENSION_COUNT]; /* the size is an argument, and rounding it up to whole tiles was clean */
    uint64_t reached;            /* the size that the kernel reached when given a larger one */
};

/* Runs the reference kernel, and varies the size and the grid. */
struct hypothesis hypothesis_test(struct extents *extents, const struct tile_shape *shape);
/* If that showed nothing, varies the arguments that may count the tiles. */
void hypothesis_test_count(struct hypothesis *hypothesis);
/* How many tiles that takes away: a whole cluster's, since part of a cluster may wait for the rest for ever.
 */
uint32_t hypothesis_tiles_dropped(const struct launch *launch);
