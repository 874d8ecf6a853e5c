/* A small SVG of a buffer, its tiles and the overrun. It holds numbers only, no text from the job. */
#pragma once

#include <stdio.h>

#include "tools/replay/experiment/experiment.h"

void picture_draw(FILE *out, struct arena *arena, const struct launch *launch,
                  const struct experiment *experiment);
