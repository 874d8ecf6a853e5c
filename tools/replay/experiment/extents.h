/* Where the kernel's accesses to one buffer end when its launch is varied. Results are cached, since each
 * fault costs a new process; asking for larger extents first causes the fewest faults. */
#pragma once

#include "tools/replay/experiment/reach.h"

struct extents {
    struct arena *arena;
    struct trials *trials;
    int buffer;
    const struct reach *reach; /* of the launch as it was */
    LIST(struct extent_bounds) known;
    unsigned faults;
};

enum answer {
    ANSWER_UNKNOWN, /* the varied launch cannot be run, or too many faults have been spent */
    ANSWER_YES,
    ANSWER_NO
};

/* Whether nothing is touched from this offset on. */
enum answer extents_within(struct extents *extents, struct variation variation, uint64_t extent);
/* Whether the accesses end exactly at this offset. */
bool extents_equal(struct extents *extents, struct variation variation, uint64_t extent);
/* Whether trials can tell the larger of two extents from the smaller. */
bool extents_can_tell(const struct extents *extents, uint64_t smaller, uint64_t larger);
/* Whether the varied launch touches anything before this offset. */
bool extents_start_below(struct extents *extents, struct variation variation, uint64_t offset);
