/* Runs trials in child processes. A fault ends all use of the GPU in a process, so one child serves until its
 * first trial that is not clean. The command itself never opens the GPU. */
#pragma once

#include <sys/types.h>

#include "tools/replay/executor/executor.h"

struct trials {
    const struct launch *launch;
    struct executor_settings settings;
    double time_limit; /* seconds, for each trial */
    /* For tests: where set, it gives the results instead of a GPU. */
    struct trial_result (*model)(const struct trial *trial);

    struct executor_facts facts; /* once `trouble` is set, every trial ends with TRIAL_TROUBLE */
    unsigned count, processes, timeouts;
    pid_t child;
    int socket;
};

struct trial_result trials_run(struct trials *trials, struct trial trial);
/* Ends the child, if there is one. A later trial starts another, with the settings as they are then. */
void trials_stop(struct trials *trials);
/* The padding on each side of this buffer. */
int64_t trials_padding(const struct trials *trials, int buffer);
