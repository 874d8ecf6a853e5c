/* The command line of a subcommand that takes flags and paths in any order. */
#pragma once

#include <stdbool.h>

/* `--name` sets *on; where `value` is given instead, `--name V` and `--name=V` set that. */
struct flag {
    const char *name;
    bool *on;
    const char **value;
};

/* `flags` ends with an all-zero row. Moves the operands to argv[1] onwards and returns true with their number
 * in *operands. Returns false with the exit status in *status after --help, or after naming a wrong flag. */
bool flags_parse(int argc, char **argv, const struct flag *flags, const char *help, int *operands,
                 int *status);
/* Whether the word is --help or -h. */
bool flags_is_help(const char *word);
/* Reads the value of --FLAG, unless `text` is NULL. Complains if it is no such number. */
bool flags_number(const char *flag, const char *text, double least, bool whole, double *number);
