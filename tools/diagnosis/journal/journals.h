/* The journals of one report, and the core dumps beside them. */
#pragma once

#include "tools/model/finding.h"
#include "tools/readers/journal/journal.h"

enum journals_purpose {
    JOURNALS_AFTERWARDS, /* `cufence report` */
    JOURNALS_LIVE,       /* for the job itself: only what it is waiting to see printed */
    JOURNALS_RUN_ENDED,  /* for `cufence run`: everything, with `shown` set on what the job has printed */
};

struct journals *journals_begin(struct report *report, enum journals_purpose purpose);
/* Each returns NULL, or the cause of the failure, worded to follow "cannot read PATH: ". The descriptor is a
 * file's. */
const char *journals_read(struct journals *journals, int descriptor, const char *path);
const char *journals_read_dump(struct journals *journals, int descriptor, const char *path);
/* For a journal in memory. With `path` NULL no file is opened. */
void journals_diagnose(struct journals *journals, const struct journal *journal, const char *path);
/* Adds the findings and notes that need all the journals. */
void journals_finish(struct journals *journals);
