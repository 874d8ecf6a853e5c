/* The ways in which unmasked tiles could reach exactly as far as a kernel did. Arithmetic only. */
#pragma once

#include "tools/replay/experiment/reach.h"
#include "tools/replay/experiment/shape.h"

struct shape_fits {
    /* The best evidence first, and then the largest tiles. Where the arguments give the buffer's sizes, only
     * shapes with those, in the arguments' unit. */
    tile_shape_list shapes;
    /* Set instead of `shapes`, with `unit` not 0, when the arguments give the sizes of exactly what was
     * touched and not those of the buffer. That suggests a buffer that is too short. It is restated. */
    struct tile_shape claimed;
};

struct shape_fits fitting_find(struct arena *arena, const struct launch *launch, int buffer,
                               const struct reach *reach);
