/* A job's options, as variables in this process's environment. Unless stated otherwise, a function that
 * returns false has printed the reason. */
#pragma once

#include "interpose/shared/options/options.h"
#include "tools/text/arena.h"

/* "CUFENCE_MODE" */
const char *environment_variable(struct arena *arena, const struct option_row *row);
/* Checks the value of a flag, and sets its variable. */
bool environment_take_flag(struct arena *arena, const struct option_row *row, const char *value);
/* Reads the variables, and checks them and the suppression file. */
bool environment_load(struct options *options);
/* Makes the variables that are paths absolute, since the job may change its folder. If the current folder has
 * no name, they stay as they are, and the result is false with errno set and no complaint. */
bool environment_anchor(struct arena *arena, const struct options *options);
