/* A matrix in a buffer and the tile that covers it, with their arithmetic and their words. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/text/arena.h"

enum dimension {
    DIMENSION_ROWS,
    DIMENSION_COLUMNS,
    DIMENSION_COUNT
};

/* What speaks for a shape before any trial. In each field more is better, and an earlier field counts for
 * more. */
struct shape_evidence {
    enum {
        NAMED_NOT,
        NAMED_WITH_CLUSTER, /* an edge in the kernel's name, times the cluster */
        NAMED_EDGE
    } named;
    bool in_grid; /* the grid has a block for each tile */
    enum {
        FORM_ODD,    /* a matrix with a tiny side, or a vector whose tile only the grid suggests */
        FORM_MATRIX, /* these two have sizes that are not all among the arguments */
        FORM_VECTOR,
        FORM_SIZED_MATRIX,
        FORM_SIZED_VECTOR
    } form;
};

/* A vector has one row. */
struct tile_shape {
    uint64_t origin;                          /* bytes into the buffer */
    uint32_t unit;                            /* the bytes that the three fields below count as one */
    uint64_t sizes[DIMENSION_COUNT], leading; /* in units */
    uint32_t tile[DIMENSION_COUNT];           /* 1 where that edge is not overrun */
    uint32_t element;                         /* the bytes in one of the user's elements; 0 if not known */
    struct shape_evidence evidence;
};
typedef LIST(struct tile_shape) tile_shape_list;

/* A size, rounded up to whole tiles. */
uint64_t shape_padded(const struct tile_shape *shape, enum dimension dimension);
uint64_t shape_tile_count(const struct tile_shape *shape, enum dimension dimension);
/* The offset in the buffer after the last byte of the last tile. */
uint64_t shape_extent(const struct tile_shape *shape);
/* A tile that is masked along the columns counts as a whole row wide. */
uint64_t shape_tile_bytes(const struct tile_shape *shape);
/* Above 0 if the first has the better evidence, and 0 if they are equal. */
int shape_compare_evidence(const struct tile_shape *one, const struct tile_shape *other);
/* The same shape, counted in elements, or in bytes if the element is not known. */
struct tile_shape shape_restate(struct tile_shape shape);

/* These three take a restated shape. */
/* "256", "64 rows", "32 columns" or "64x32"; or "1,024 bytes" or "64 rows of 128 bytes" */
const char *shape_tile_text(struct arena *arena, const struct tile_shape *shape);
/* "8,352 elements of 4 bytes", "100 rows of 70 elements of 2 bytes (leading dimension 72)" or "3,008 bytes"
 */
const char *shape_data_text(struct arena *arena, const struct tile_shape *shape);
/* "index < 8,352", "row < 100 and column < 70" or "byte offset < 3,008" */
const char *shape_mask_text(struct arena *arena, const struct tile_shape *shape);
