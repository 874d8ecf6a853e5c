/* Putting the library in front of a job. */
#pragma once

#include <stdbool.h>

#include "tools/text/arena.h"

/* The library that was built or installed with this command. NULL, after a complaint, if it is not there. */
const char *preload_find_library(struct arena *arena);
/* Adds the library to LD_PRELOAD in this process's environment, after what is there. Complains on failure. */
bool preload_set(struct arena *arena, const char *library);
/* Takes every copy of the library out of LD_PRELOAD, and returns whether there was one. */
bool preload_remove(struct arena *arena);
/* For a subcommand that replays: a preloaded cufence would take the replays' faults for a job's, and move
 * their buffers. If there is one, this starts the command again without it. */
void preload_restart_without(int argc, char **argv);
