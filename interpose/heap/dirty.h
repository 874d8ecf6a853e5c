/* Freed slots that wait for a scan, by the stream that freed them. Scanning before the next owner comes is
 * what lets damage name its buffer. Locked, all of it; a flush drops the lock for a while. */
#pragma once

#include "interpose/redzones/batch.h"

/* Goes straight to the cache if there is nothing to scan. Returns whether the stream's list should be
 * flushed. */
bool dirty_put(struct slot *slot, struct stream *stream);
/* Leaves the slot in state SLOT_TAKEN. */
void dirty_remove(struct slot *slot);
/* Whether a flush would yield a slot with such room. */
bool dirty_has(const struct stream *stream, struct rooms rooms);
/* Whether a flush would yield a slot of this shape, and enough has gathered to be worth a launch. */
bool dirty_worth_flushing(const struct stream *stream, const struct shape *shape);
/* Scans on `stream` what it has freed, and caches it. `work_follows` is as in a batch. */
struct fence dirty_flush(struct stream *stream, bool work_follows);
/* The same, as part of a batch on that stream. */
void dirty_collect_own(struct batch *batch);
/* Moves to the cache, and adds to the batch, what any stream has freed and finished with. */
void dirty_collect(struct batch *batch);
