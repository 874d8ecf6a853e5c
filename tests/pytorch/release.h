/* Running a program from programs/ on one release of PyTorch, with cufence and without. */
#pragma once

#include "tests/jobs/job.h"

struct release {
    char version[16];
    int minor;
};

enum {
    RELEASE_FIRST_SUPPORTED = 1, /* 2.1 */
    RELEASE_NEWEST = 1000
};

#define NOTE_STOOD_BEHIND "PyTorch kept its allocator, and each tensor was a buffer of its own."

/* Adds one test for each release that `make` was asked for, whose minor version is in the range. There
 * release_of(_i) gives the release, and release_row(_i) gives `row`. */
void release_add_test(TCase *tests, const TTest *test, int row, int first_minor, int last_minor);
const struct release *release_of(int index);
int release_row(int index);
/* Adds a test for each release that has not been fetched, which is skipped, or fails in CI. */
void release_add_missing(TCase *tests);

/* The folder of its libraries. */
const char *release_libraries(const struct release *release);

struct release_job {
    const char *variables; /* for both runs; may be NULL */
    const char *command;   /* "PROGRAM SCENARIO [WORD...]"; "PROGRAM.so" is loaded as Python would load it */
};

/* A libc10_cuda.so in the test's own folder takes the place of the release's. */
struct outcome release_run_natively(const struct release *release, struct release_job what);
struct job release_run(const struct release *release, struct release_job what);
/* Runs it both ways. It must end well, print the same, and get no finding. */
struct job release_assert_as_native(const struct release *release, struct release_job what);

/* The report's notes, one a line. */
const char *release_notes(const struct job *job);
