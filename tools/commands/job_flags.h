/* The command line of a subcommand that runs a job: the options, any flags of its own, and then the command.
 */
#pragma once

#include "interpose/shared/options/options.h"
#include "tools/commands/flags.h"
#include "tools/text/arena.h"

/* Help is given even after a wrong flag, so it is looked for first. */
bool job_flags_ask_for_help(int argc, char **argv);
/* Moves the options into the environment and `options`, and returns the index of the command; 0 after a
 * complaint. `own` is as for flags_parse, and each of those takes a value. */
int job_flags_take(struct arena *arena, int argc, char **argv, const struct flag *own,
                   struct options *options);
/* Sets the rest of the environment that puts a job under cufence. Returns the name of the run; NULL after a
 * complaint. */
const char *job_flags_prepare(struct arena *arena, const struct options *options);
