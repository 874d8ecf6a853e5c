/* Puts a cause into words: what is known, what is suspected, what the log cannot show, and what to run. */
#pragma once

#include "tools/model/log_events.h"

/* Completes event->finding. `properties` has PROPERTY_COUNT items. */
void explain_event(struct report *report, struct log_event *event, const struct property *properties);
