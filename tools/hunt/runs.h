/* The runs of a hunt. Each has a folder with its journals and its output. */
#pragma once

#include <signal.h>

#include "tools/hunt/hunt.h"
#include "tools/model/finding.h"
#include "tools/model/job_end.h"

/* Values for the options of these names; NULL leaves the user's. */
struct layout {
    const char *guard, *align, *budget, *fill, *poison, *mode, *core, *capture;
};

struct run {
    struct layout layout;
    const char *folder;
    text_list journals;
    struct report report;
    struct job_end end;
    bool stopped; /* by a time limit or a signal */
    bool kept;    /* the report refers to its folder */
    double seconds;
};

struct hunt {
    const struct hunt_request *request;
    struct report report; /* the one that it ends with; its arena serves the whole hunt */
    const char *folder;
    const char *preload; /* LD_PRELOAD for the job; the command's own replays must not have it */
    struct layout base;  /* what every run has */
    LIST(struct run *) runs;
    double deadline;
    sigset_t interrupts, mask; /* blocked while the job runs; the mask from before */
    const char *limit;         /* why there can be no more runs, or NULL */
    bool interrupted;
};

/* Adds a line to the report's notes. */
#define HUNT_NOTE(hunt, ...) finding_add_line(&(hunt)->report, &(hunt)->report.notes, __VA_ARGS__)

/* Makes the hunt's folder. False after a complaint. */
bool runs_begin(struct hunt *hunt);
/* Says what the run is for and how it ended. NULL if the hunt has reached a limit, before the run or during
 * it. A first run that has found something is returned all the same. */
struct run *runs_next(struct hunt *hunt, struct layout layout, const char *purpose);
/* Removes the folders that are not kept, and releases the runs. */
void runs_end(struct hunt *hunt);

/* Its first error finding, or NULL. */
struct finding *runs_finding(const struct run *run);
/* "exited with status 1", "out-of-bounds in kernel scale" */
const char *runs_outcome(struct hunt *hunt, const struct run *run);
/* The path of its "stdout" or "stderr". */
const char *runs_output(struct hunt *hunt, const struct run *run, const char *stream);
