/* What core=auto means on this machine. */
#pragma once

#include <stdbool.h>

#include "tools/text/arena.h"

/* True if none of the sources that the option `evidence` allows gives a fault's address here, and core dumps
 * work. It causes no fault. Probes that need a context run in a child, once for each boot and driver. */
bool core_choice_wants_dumps(struct arena *arena, unsigned evidence);
