/* The ways in which unmasked tiles could reach exactly as far as a kernel did. Arithmetic only. */
#pragma once

#include "tools/replay/experiment/reach.h"

enum dimension {
    DIMENSION_ROWS,
    DIMENSION_COLUMNS,
    DIMENSION_COUNT
};

/* A matrix in a buffer, and the tile that covers it. A vector has one row. */
struct tile_shape {
    uint64_t origin;                          /* bytes into the buffer */
    uint32_t element;                         /* bytes */
    uint64_t sizes[DIMENSION_COUNT], leading; /* in elements */
    uint32_t tile[DIMENSION_COUNT];           /* 1 where that edge is not overrun */
    bool sized_by_arguments;                  /* its sizes are among the kernel's arguments */
};
typedef LIST(struct tile_shape) tile_shape_list;

enum {
    SHAPES_MOST = 128
};

struct shape_fits {
    /* Largest tiles first. Where the arguments give the buffer's sizes, only shapes with those. */
    tile_shape_list shapes;
    /* Set instead of `shapes`, with `element` not 0, when the arguments give the sizes of exactly what was
     * touched and not those of the buffer. That suggests a buffer that is too short. */
    struct tile_shape claimed;
};

struct shape_fits shapes_fit(struct arena *arena, const struct launch *launch, int buffer,
                             const struct reach *reach);
/* A size, rounded up to whole tiles. */
uint64_t shapes_padded(const struct tile_shape *shape, enum dimension dimension);
/* The offset in the buffer after the last byte of the last tile. */
uint64_t shapes_extent(const struct tile_shape *shape);
bool shapes_is_argument(const struct launch *launch, uint64_t number);
/* "256", "64 rows", "32 columns" or "64x32" */
const char *shapes_tile_text(struct arena *arena, const struct tile_shape *shape);
/* "8,352 elements of 4 bytes" or "100 rows of 70 elements of 2 bytes, 72 apart" */
const char *shapes_data_text(struct arena *arena, const struct tile_shape *shape);
