/* What the trials showed, as a finding. */
#pragma once

#include "tools/replay/experiment/experiment.h"
#include "tools/replay/launch/candidate.h"

/* Makes the suspect's finding say it. One that did not recur keeps its certainty and its words. */
void verdict_write(struct report *report, struct replay_candidate *candidate,
                   const struct experiment *experiment);
