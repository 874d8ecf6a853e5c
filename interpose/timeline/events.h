/* The vector clock that each event was last recorded with. A wait for the event proves that clock only if we
 * have seen its last recording, so any doubt leaves the clock empty. */
#pragma once

#include "interpose/timeline/streams.h"

/* These go around the driver's call that records it. `clock` is NULL if that failed or is not understood. */
void events_begin_recording(CUevent event) EXCLUDES(main_lock);
void events_end_recording(CUevent event, const struct vector_clock *clock) EXCLUDES(main_lock);
/* From now on it may be recorded unseen: by a graph, a kernel or another process. */
void events_distrust(CUevent event) EXCLUDES(main_lock);
void events_forget(CUevent event) EXCLUDES(main_lock);

/* These go around a call that waits for it. The first returns a token for the second, which gives the clock
 * unless the event was recorded meanwhile. */
uint64_t events_before_wait(CUevent event) EXCLUDES(main_lock);
void events_after_wait(CUevent event, uint64_t token, struct vector_clock *clock) EXCLUDES(main_lock);
