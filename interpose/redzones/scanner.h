/* Painting and scanning zones in stream order: by our kernel, or by copies where that cannot load. */
#pragma once

#include "interpose/timeline/streams.h"
#include "kernels/redzones.h"

/* Loads the kernel, the first time, and returns whether the context can paint. Call it inside a context
 * scope. */
bool scanner_prepare(struct context *context) EXCLUDES(main_lock);
bool scanner_is_prepared(const struct context *context);
/* The answer stays true while main_lock is held, or inside a context scope. */
bool scanner_can_paint(const struct context *context);
/* Queues the zones, which must not overlap, and if asked a progress mark after them. *fence is past whatever
 * was queued, even on failure. Only for an internal stream, or from the job's call on that stream. */
bool scanner_submit(struct stream *stream, struct redzone_batch *batch, size_t count, bool mark,
                    struct fence *fence) EXCLUDES(main_lock);
/* Adds the same work to the stream's capture, from the job's call on it. Without our kernel it does nothing.
 */
void scanner_capture(const struct stream *stream, struct redzone_batch *batch, size_t count)
    EXCLUDES(main_lock);
/* Whether a node with this function is one of those. */
bool scanner_is_kernel(CUfunction function);
/* The oldest damage that the context's scans have found and nobody has taken. */
bool scanner_take(struct context *context, struct redzone_damage *damage) REQUIRES(main_lock);
bool scanner_has_damage(struct context *context) REQUIRES(main_lock);
/* The context has ended: gives back the scanner's host memory. */
void scanner_forget(struct context *context) EXCLUDES(main_lock);
