/* The choice between a freed slot and new memory. */
#pragma once

#include "interpose/heap/types.h"

/* A cached slot for the buffer, or NULL if it should have new memory. `worker` is where scans go. */
struct slot *reuse_find(struct heap *heap, const struct geometry *geometry,
                        const struct heap_request *request, struct stream *worker) MAY_DROP(main_lock);
/* For a buffer that the budget would leave without paint: a cached slot of just its capacity that has none
 * either. */
struct slot *reuse_find_unpainted(struct heap *heap, const struct geometry *geometry,
                                  const struct heap_request *request) REQUIRES(main_lock);
/* For a packed buffer that would need a new slab: an idle guarded slot, which costs no more memory. The
 * geometry then gets its guard. */
struct slot *reuse_borrow(struct heap *heap, struct geometry *geometry, const struct heap_request *request,
                          struct stream *worker) MAY_DROP(main_lock);
