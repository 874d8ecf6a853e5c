/* Tells causes from their echoes. */
#pragma once

#include "tools/model/sightings.h"

/* Adds one explained finding to the report for each sighting that no closer witness accounts for. */
void causes_conclude(struct sightings *sightings);
