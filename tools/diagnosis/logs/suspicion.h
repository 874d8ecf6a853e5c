/* What a log makes likely but cannot prove. Each function adds a note, and cites the lines that it rests on.
 */
#pragma once

#include "tools/model/log_events.h"

/* True if a wrapped index is suspected. */
bool suspicion_wrapped_index(struct report *report, struct log_event *event);
void suspicion_tail_tile(struct report *report, struct log_event *event);
/* True if an old build is suspected. */
bool suspicion_old_build(struct report *report, struct log_event *event, const struct property *properties);
void suspicion_mixed_toolkits(struct report *report, struct log_event *event,
                              const struct property *properties);
/* May change the finding's kind. */
void suspicion_wrong_device(struct report *report, struct log_event *event,
                            const struct property *properties);

/* Cites the line of a property, unless the finding already does. */
void suspicion_cite(struct report *report, struct finding *finding, const struct property *property);
