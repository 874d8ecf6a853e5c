/* What the trials showed, as a finding. */
#pragma once

#include "tools/replay/experiment/experiment.h"
#include "tools/replay/launch/candidate.h"

/* Writes the results into the candidate's finding. If the fault did not recur, the finding keeps its
 * certainty and its facts. */
void verdict_write(struct report *report, struct replay_candidate *candidate,
                   const struct experiment *experiment);
