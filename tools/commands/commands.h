/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

#include "tools/model/exit_status.h"

/* name, function, one line of help */
#define COMMANDS(X)                                                                           \
    X("run", run_command, "run a job under cufence")                                          \
    X("hunt", hunt_command, "run a job as often as it takes to find its bug")                 \
    X("report", report_command, "explain journals, core dumps and logs")                      \
    X("confirm", confirm_command, "replay a suspect launch to prove an overrun and its tile") \
    X("doctor", doctor_command, "try the driver, the GPUs and the sources of evidence")       \
    X("env", env_command, "print the variables that put a job under cufence")                 \
    X("inspect", inspect_command, "say which GPUs a library or wheel was built for")

#define X(name, function, help) int function(int argc, char **argv);
COMMANDS(X)
#undef X
