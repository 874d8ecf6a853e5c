/* Freed slots that wait for a scan, listed by the stream that is to make it. Because a slot is scanned before
 * it gets a buffer of another site or size, damage is put down to the right one. */
#pragma once

#include "interpose/heap/types.h"

/* Moves a freed slot to the stream's list, or straight to the cache if there is nothing to scan or no stream.
 */
void dirty_add(struct slot *slot, struct stream *stream) REQUIRES(main_lock);
/* Whether that should be followed by a flush: the list would fill a batch, or the slot has gone long without
 * a scan. */
bool dirty_would_call_for_scan(const struct slot *slot, const struct stream *stream) REQUIRES(main_lock);
/* A site that has long done no damage may have its last slot again, for the same size, with no scan in
 * between. The request has a stream. */
struct slot *dirty_find_renewable(struct heap *heap, const struct heap_request *request) REQUIRES(main_lock);

/* Whether a flush would yield a slot of such a capacity. */
bool dirty_has(struct heap *heap, const struct stream *stream, struct capacities capacities)
    REQUIRES(main_lock);
/* Whether a flush would yield a slot of this geometry, and enough has gathered to be worth a launch. */
bool dirty_is_worth_flushing(struct heap *heap, const struct stream *stream, const struct geometry *geometry)
    REQUIRES(main_lock);
/* Scans the stream's list on that stream, and caches it. `work_follows` is as in a batch. */
struct fence dirty_flush(struct heap *heap, struct stream *stream, bool work_follows) MAY_DROP(main_lock);

/* These add slots to the batch and move them to the cache: those in the list of the batch's own stream, and
 * those that any stream has finished with. */
void dirty_collect_own(struct heap *heap, struct batch *batch) REQUIRES(main_lock);
void dirty_collect(struct heap *heap, struct batch *batch) REQUIRES(main_lock);
/* Scans and caches, on the context's internal stream, every slot that its stream has finished with. */
void dirty_sweep(struct heap *heap, struct context *context) EXCLUDES(main_lock);
