/* One launch under compute-sanitizer, which sees what pages cannot: shared and local memory, and races in
 * shared memory. */
#pragma once

#include "tools/replay/replays.h"

/* Its path, or NULL if it is not installed. */
const char *sanitizer_find(struct arena *arena);
/* Runs the launch under memcheck and racecheck. What they find completes `fault`, which may be NULL, or else
 * becomes new findings. A note says what was run. */
void sanitizer_fold(struct report *report, struct replay_settings settings,
                    const struct replay_candidate *candidate, struct finding *fault);
/* The process that compute-sanitizer starts: it runs the launch once, and returns an exit status. */
int sanitizer_target(const struct launch *launch, struct executor_settings settings);
