/* Painting and scanning zones in stream order: by our kernel, or by copies where that cannot load. */
#pragma once

#include "interpose/timeline/streams.h"
#include "kernels/redzones.h"

/* Whether the context can paint at all. Inside a visit. */
bool scanner_prepare(struct context *context);
/* The same answer, without preparing anything. Locked, or inside a visit. */
bool scanner_is_ready(const struct context *context);
/* Queues the zones, which must not overlap, and if asked a mark after them. *fence is past whatever was
 * queued, even on failure. Only for our own streams, or from the job's call on that stream. */
bool scanner_submit(struct stream *stream, struct redzone_batch *batch, size_t count, bool mark,
                    struct fence *fence);
/* Locked. The oldest damage that the context's scans have found and nobody has taken. */
bool scanner_take(struct context *context, struct redzone_damage *damage);
/* Locked. */
bool scanner_has_damage(struct context *context);
/* Gives back its host memory. */
void scanner_forget(struct context *context);
