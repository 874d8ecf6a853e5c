/* Stream captures that are open. A capture belongs to the stream that began it, and ends when the job ends
 * it, or with that stream, its thread or its context.
 *
 * Waiting for a context invalidates any capture there, in every capture mode (driver 580). Other streams and
 * contexts join a capture by waiting for an event, so while one is open we wait for no context at all. */
#pragma once

#include "interpose/timeline/streams.h"

/* Before the driver's call. If that fails, follow with captures_end. `context` may be NULL. */
void captures_begin(const struct stream_key *stream, const struct context *context) EXCLUDES(main_lock);
/* Does nothing if the stream began no capture. */
void captures_end(const struct stream_key *stream) REQUIRES(main_lock);
void captures_end_in(const struct context *context) REQUIRES(main_lock);

bool captures_are_open(void);

/* These go around a driver call that would invalidate a capture, and give it a head start on any that is
 * about to begin. The first returns whether none is open. */
bool captures_hold_off(void);
void captures_let_begin(void);
