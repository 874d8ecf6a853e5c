/* Whether an overrun fits a kernel that works in whole tiles and does not mask the last one. */
#pragma once

#include "tools/model/finding.h"
#include "tools/text/kernel_name.h"

struct tile_evidence {
    uint64_t size;           /* of the buffer, in bytes */
    uint64_t reach;          /* bytes known to be touched past its end; at least 1 */
    bool exact;              /* nothing beyond `reach` was touched */
    uint32_t element_size;   /* 0: the first of 4, 2, 1 and 8 that fits */
    struct triple grid;      /* if known, one of its edges must be the number of tiles */
    struct named_tile named; /* if the kernel's name gives edges that fit, only those count */
};

enum {
    TILES_MOST = 4
};

struct tile_fits {
    unsigned count; /* 0 when no tile explains it */
    bool named;     /* the tiles are from the kernel's name */
    uint32_t element_size;
    uint32_t tiles[TILES_MOST]; /* in elements, smallest first */
};

struct tile_fits tiles_fit(struct tile_evidence evidence);
/* How many bytes whole tiles reach past the buffer. */
uint64_t tiles_overrun(uint64_t size, uint32_t element_size, uint32_t tile);
/* "Suspected: an unmasked last tile. ...", or NULL when nothing fits. */
const char *tiles_sentence(struct arena *arena, uint64_t size, struct tile_fits fits);
/* Of the first tile alone, for when the element's size is only a guess. */
const char *tiles_sentence_in_bytes(struct arena *arena, uint64_t size, struct tile_fits fits);
