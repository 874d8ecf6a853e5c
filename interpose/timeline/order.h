/* What has finished, and what is ordered. Ordering that we cannot see counts as none. Locked, all of it. */
#pragma once

#include "interpose/timeline/streams.h"

/* The tick for work that the driver has just accepted, or for a free. */
struct fence order_advance(struct stream *stream);
bool order_passed(struct fence fence);
/* Whether work given to `stream` from now on runs after the fence. With no stream: work anywhere. */
bool order_before(struct fence fence, const struct stream *stream);
/* The same by the legacy stream's implicit rule, which orders only real work: place a mark to rely on it. */
bool order_implied(struct fence fence, const struct stream *stream);
/* Its own place and all that comes before it. */
void order_snapshot(struct stream *stream, struct vector_clock *clock);
void order_wait(struct stream *stream, const struct vector_clock *clock);
/* The unfinished point in another stream that this one has most recently waited for; zero if none. */
struct fence order_dependency(const struct stream *stream);
void order_complete(struct fence fence);
void order_complete_clock(const struct vector_clock *clock);
