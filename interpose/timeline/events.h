/* The vector clock that each event was last recorded with. */
#pragma once

#include "interpose/timeline/streams.h"

/* NULL forgets the event. */
void events_set(CUevent event, const struct vector_clock *clock) EXCLUDES(main_lock);
/* Empty for an event that we do not know. */
void events_get(CUevent event, struct vector_clock *clock) EXCLUDES(main_lock);
