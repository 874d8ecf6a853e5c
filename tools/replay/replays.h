/* Replaying the candidates of a finding, for `confirm` and `hunt`. Progress and troubles go to standard
 * error. */
#pragma once

#include "tools/replay/experiment/experiment.h"
#include "tools/replay/launch/candidate.h"

struct replay_settings {
    int device;        /* -1 for the job's */
    double time_limit; /* of each trial, in seconds */
};

enum {
    REPLAYS_TIME_LIMIT = 10
};

struct executor_settings replays_executor(struct replay_settings settings,
                                          const struct replay_candidate *candidate);
/* Returns the first candidate whose fault recurs, or else the first that could be replayed; NULL if none
 * could. */
struct replay_candidate *replays_try(struct arena *arena, struct replay_settings settings,
                                     const replay_candidate_list *candidates, struct experiment *kept);
