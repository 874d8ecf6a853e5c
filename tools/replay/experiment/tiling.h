/* Tells an unmasked tile from a stray index that happens to reach as far, by testing what each shape
 * predicts. */
#pragma once

#include "tools/replay/experiment/fitting.h"

enum tiling_verdict {
    TILING_NO_FIT,     /* no shape reaches just this far */
    TILING_RULED_OUT,  /* some do, and trials contradict them all */
    TILING_CONSISTENT, /* no trial tells them from a stray index */
    TILING_CONFIRMED
};

struct tiling {
    enum tiling_verdict verdict;
    tile_shape_list shapes;    /* those with the best evidence, restated; the smallest tile first */
    struct tile_shape claimed; /* as in shape_fits */
    text_list evidence;        /* what the trials showed of the first, or against it */
};

/* For an overrun past the end. */
struct tiling tiling_test(struct arena *arena, struct trials *trials, int buffer, const struct reach *reach);
