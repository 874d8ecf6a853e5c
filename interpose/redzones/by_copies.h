/* How the scanner works where its kernel cannot load: zones are painted from a pinned pattern, and copied to
 * pinned memory to be compared. */
#pragma once

#include "interpose/timeline/streams.h"
#include "kernels/redzones.h"

struct copies;
struct by_copies_ticket {
    uint64_t first, count;
};

/* Call it inside a context scope. */
struct copies *by_copies_create(void) EXCLUDES(main_lock);
void by_copies_destroy(struct copies *copies) REQUIRES(main_lock);
/* If ticket->count is set, by_copies_submitted must follow, whatever this returns. */
bool by_copies_submit(struct copies *copies, struct redzone_ring *ring, const struct stream *stream,
                      const struct redzone_batch *batch, size_t count, struct by_copies_ticket *ticket)
    EXCLUDES(main_lock);
void by_copies_submitted(struct copies *copies, struct by_copies_ticket ticket, struct fence fence)
    REQUIRES(main_lock);
/* Compares what has arrived, and puts any damage into the ring as the kernel would. */
void by_copies_compare(struct copies *copies, struct redzone_ring *ring) REQUIRES(main_lock);
