/* What a log leaves open about a failure, and the one step that settles it. */
#pragma once

#include "tools/model/log_events.h"

struct advice {
    const char *unknown; /* may be NULL */
    const char *next;
};

struct advice advice_for(const struct log_event *event);
