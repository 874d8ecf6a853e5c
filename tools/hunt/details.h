/* With a finding in hand, getting the rest: the one launch or node, its source line and thread, and a replay
 * with the job's own inputs. */
#pragma once

#include "tools/hunt/runs.h"

/* For a finding of the hunt's report, which that run has shown. */
void details_complete(struct hunt *hunt, const struct run *shown, struct finding *finding);
/* For an uninitialised read that ended in a fault in that run: where in the kernel. */
void details_locate(struct hunt *hunt, const struct run *shown, struct finding *finding);
/* With no finding: replays the launches whose inputs the run has saved under compute-sanitizer. */
void details_check_saved(struct hunt *hunt, const struct run *run);
