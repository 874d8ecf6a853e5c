/* What core=auto means on this machine. */
#pragma once

#include <stdbool.h>

#include "tools/text/arena.h"

/* True if no source in `evidence`, the option, gives a fault's address here, and core dumps can be had. Never
 * faults. Where it takes a context to tell, a child makes one, once for each boot and driver. */
bool core_choice_wants_dumps(struct arena *arena, unsigned evidence);
