/* From the paths on a command line to findings: each file goes to the reader of its format. */
#pragma once

#include "tools/diagnosis/journal/journals.h"

/* What `cufence hunt` leaves among the journals. It quotes errors, but is no log. */
#define INPUTS_HUNT_REPORT "hunt.json"

struct inputs_tally {
    size_t read, failed;
};

/* Reads files, folders with all below them, and "-" for standard input. Names each failure on standard error
 * and goes on with the rest. */
struct inputs_tally inputs_read(struct report *report, char *const *paths, int count,
                                enum journals_purpose purpose);
