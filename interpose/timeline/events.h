/* What each event stands for. */
#pragma once

#include "interpose/timeline/streams.h"

/* A clock of NULL forgets the event. */
void events_set(CUevent event, const struct vector_clock *clock);
/* Empty for an event that we do not know. */
void events_get(CUevent event, struct vector_clock *clock);
