/* Puts a cause into words: what is known, what is suspected, what the log cannot show, and what to run. */
#pragma once

#include "tools/model/sightings.h"

/* Completes sighting->finding. `settings` has SETTING_COUNT items. */
void explain_sighting(struct report *report, struct sighting *sighting, const struct setting *settings);
