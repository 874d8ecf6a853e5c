/* The work that was unfinished when a copy from pinned memory was queued. It may be what writes that memory,
 * or it may hold the copy back until the host has. Either way a change is no race. */
#pragma once

#include "interpose/timeline/streams.h"

struct work_ahead {
    size_t count;
    struct fence done[VECTOR_CLOCK_ENTRIES]; /* of each busy stream */
};

/* False if some of it is known to involve the host, or if too many streams are busy. */
bool work_ahead_note(struct work_ahead *ahead) REQUIRES(main_lock);
/* Whether any of it, from before launch `number`, could explain a change at the address. Slow. */
bool work_ahead_may_explain(const struct work_ahead *ahead, uint64_t number, uint64_t address)
    REQUIRES(main_lock);
