/* One fault leaves many messages. This tells each cause from its echoes: the events that only follow from it.
 */
#pragma once

#include "tools/model/log_events.h"

/* Adds one explained finding to the report for each event that no closer reporter accounts for. */
void causes_conclude(struct log_events *events);
