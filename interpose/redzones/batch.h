/* The zones of several slots, painted or scanned by one launch. */
#pragma once

#include "interpose/heap/slot.h"

enum {
    BATCH_SLOTS = REDZONE_BATCH_ZONES / SLOT_ZONES
};

struct batch {
    struct stream *stream;
    bool work_follows; /* the job is about to launch there, so our work needs no mark of its own */
    size_t slot_count, zone_count;
    struct slot *slots[BATCH_SLOTS];
    struct redzone_batch work;
};

/* `tag` comes back with any damage: the one launch that can have done it, or 0. */
void batch_begin(struct batch *batch, struct stream *stream, uint64_t tag);
/* Locked. */
bool batch_is_full(const struct batch *batch);
/* Whether the slot has paint, and a scan on this stream would come after our earlier work on it. */
bool batch_can_scan(const struct batch *batch, const struct slot *slot);
/* Locked. The slot is busy until batch_submit returns. */
void batch_add(struct batch *batch, struct slot *slot, enum redzone_action action);
/* Locked; drops the lock while it submits. Slots lose their paint if the work could not be queued. */
struct fence batch_submit(struct batch *batch);
