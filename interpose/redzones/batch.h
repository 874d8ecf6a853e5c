/* The zones of several buffers, painted or scanned by one launch. */
#pragma once

#include "interpose/redzones/paint.h"
#include "kernels/redzones.h"

enum {
    BATCH_BUFFERS = REDZONE_BATCH_ZONES / PAINT_MOST_ZONES
};

struct batch {
    struct stream *stream;
    bool work_follows; /* the job is about to launch there, so our work needs no progress mark of its own */
    size_t count, zone_count;
    struct paint *paints[BATCH_BUFFERS];
    struct redzone_batch work;
};

/* `tag` comes back with any damage: the one launch that can have done it, or 0. */
void batch_begin(struct batch *batch, struct stream *stream, uint64_t tag);
bool batch_is_full(const struct batch *batch);
/* Whether work on this stream can reach the zones, and would come after our earlier work on them. */
bool batch_can_reach(const struct batch *batch, const struct paint *paint) REQUIRES(main_lock);
/* The same, and the zones have their paint. */
bool batch_can_scan(const struct batch *batch, const struct paint *paint) REQUIRES(main_lock);
/* The paint is busy until batch_submit returns. */
void batch_add(struct batch *batch, struct paint *paint, enum redzone_action action) REQUIRES(main_lock);
/* Empties the batch. If the work could not be queued, the buffers lose their paint. */
struct fence batch_submit(struct batch *batch) MAY_DROP(main_lock);
/* The same on an internal stream, and then a short wait. Returns whether the work has finished. */
bool batch_submit_and_wait(struct batch *batch) MAY_DROP(main_lock);
