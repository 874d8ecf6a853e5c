/* Where a kernel's data came from: the work that was given its buffers before it. */
#pragma once

#include "tools/diagnosis/journal/snapshot.h"

/* Lists the work's arguments other than the finding's buffer, and for a backward pass finds the forward
 * line. `snapshot` is that of the work's launch, and `kept` has the other nodes of its graph, or is empty. */
void origins_describe(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work,
                      const struct heap_snapshot *snapshot, const work_list *kept);
