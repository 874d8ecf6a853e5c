/* Showing new evidence while the job still runs, by starting `cufence report` on our own journal. */
#pragma once

#include <stdbool.h>

#include "interpose/base/time.h"

enum reporter_urgency {
    REPORTER_ROUTINE, /* the job goes on; after many reports, the rest wait for its end */
    REPORTER_FINAL,   /* it may be about to die: what was held back is shown too */
};

/* No report takes longer than this. */
#define REPORTER_LONGEST (90 * SECOND)

/* Finds the command. `prepare` is called before each report, to add to the journal. */
void reporter_start(void (*prepare)(void)) BLOCKS;
/* Waits, with a limit, until the report is out. Allocates nothing. */
void reporter_show(enum reporter_urgency urgency) BLOCKS;
bool reporter_showed_error(void);
/* Whether some thread is waiting for the command. */
bool reporter_runs_command(void);
