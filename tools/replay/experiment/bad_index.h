/* Finds the element of a saved buffer whose value sends the kernel out of another buffer, by replaying the
 * launch with that buffer's integers edited. */
#pragma once

#include "tools/replay/experiment/reach.h"

struct bad_index {
    bool found;
    int holder;     /* the buffer with the index */
    int target;     /* the buffer that it indexes */
    uint32_t width; /* of the index, in bytes */
    uint64_t position;
    int64_t value;
    struct maybe least, most; /* the values with which the kernel stays inside the target, where measured */
    uint64_t others;          /* further elements between that range and `value`, or equal to `value` */
};

/* For an overrun that was measured. */
struct bad_index bad_index_near(struct trials *trials, int buffer, enum side side, const struct reach *reach);
/* For a launch that faults beyond all the padding. */
struct bad_index bad_index_far(struct trials *trials);
