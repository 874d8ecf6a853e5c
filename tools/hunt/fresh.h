/* Reads of uninitialised memory. A correct job behaves the same whether fresh memory holds zeros or NaNs. */
#pragma once

#include "tools/hunt/runs.h"

/* Runs the job with both fills, in this layout. If they make a difference, it bisects over the allocation
 * sites, adds a finding to the hunt's report, and returns the run that shows it. Otherwise it returns NULL,
 * and unless `quiet`, notes what it tried. */
struct run *fresh_try(struct hunt *hunt, struct layout layout, bool quiet);
