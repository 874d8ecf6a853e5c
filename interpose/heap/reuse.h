/* The choice between a freed slot and new memory. */
#pragma once

#include "interpose/heap/types.h"

/* A cached slot for the buffer, or NULL if it should have new memory. `ordered` is the job's stream, if it
 * gave one, and `worker` is where scans go. */
struct slot *reuse_find(struct heap *heap, const struct geometry *geometry, const struct stream *ordered,
                        struct stream *worker) MAY_DROP(main_lock);
/* For a packed buffer that would need a new slab: an idle guarded slot, which costs no more memory. The
 * geometry then gets its guard. */
struct slot *reuse_borrow(struct heap *heap, struct geometry *geometry, const struct stream *ordered,
                          struct stream *worker) MAY_DROP(main_lock);
