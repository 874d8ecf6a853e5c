/* `cufence hunt`: one layout cannot show every bug, so the job runs with several. */
#pragma once

#include "interpose/shared/options/options.h"

struct hunt_request {
    char **command;
    const struct options *options; /* the environment has them too, and the library */
    const char *name;
    size_t most_runs;
    double seconds;
};

/* Prints the report, and returns the exit status. */
int hunt_run(const struct hunt_request *request);
