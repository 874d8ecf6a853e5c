/* What a log makes likely but cannot prove. Each adds a note, and cites the lines that it rests on. */
#pragma once

#include "tools/model/sightings.h"

void suspicion_tail_tile(struct report *report, struct sighting *sighting);
/* True if it is suspected. */
bool suspicion_old_build(struct report *report, struct sighting *sighting, const struct setting *settings);
void suspicion_mixed_toolkits(struct report *report, struct sighting *sighting,
                              const struct setting *settings);
/* May change the finding's kind. */
void suspicion_wrong_device(struct report *report, struct sighting *sighting, const struct setting *settings);

/* Cites the line of a setting, unless the finding already does. */
void suspicion_cite(struct report *report, struct finding *finding, const struct setting *setting);
