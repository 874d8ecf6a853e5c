/* What has finished, and what is ordered. Ordering that we cannot see counts as none. */
#pragma once

#include "interpose/timeline/streams.h"

/* The tick for work that the driver has just accepted, or for a free. */
struct fence order_advance(struct stream *stream) REQUIRES(main_lock);
/* The stream has been given work that may write the host's memory or wait for the host, such as a host
 * function. */
void order_add_host_work(struct stream *stream) EXCLUDES(main_lock);
bool order_passed(struct fence fence) REQUIRES(main_lock);
/* Whether work given to `stream` from now on runs after the fence. With no stream: work anywhere. */
bool order_before(struct fence fence, const struct stream *stream) REQUIRES(main_lock);
/* The same by the legacy stream's implicit rule. That orders only real work, so a caller that relies on it
 * must place a progress mark. */
bool order_implied(struct fence fence, const struct stream *stream) REQUIRES(main_lock);
/* Only the entries in use. */
void order_copy_clock(struct vector_clock *to, const struct vector_clock *from);
/* Gives the stream's present point and all that is known to come before it: what an event records. */
void order_snapshot(struct stream *stream, struct vector_clock *clock) REQUIRES(main_lock);
/* The stream has been told to wait for these points. */
void order_wait(struct stream *stream, const struct vector_clock *clock) REQUIRES(main_lock);
/* The unfinished point in another stream that this one has most recently waited for; zero if none. */
struct fence order_dependency(const struct stream *stream) REQUIRES(main_lock);
/* The host has learnt that these have finished. */
void order_complete(struct fence fence) REQUIRES(main_lock);
void order_complete_clock(const struct vector_clock *clock) REQUIRES(main_lock);
