/* Running a job under `cufence run`, and judging it by `cufence report --json`. The driver is the simulated
 * one, unless CUFENCE_TEST_DRIVER is "real". */
#pragma once

#include <stdbool.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/arena.h"

enum {
    JOB_FAILED = 1,  /* a call of the job's got an error */
    JOB_FINDING = 66 /* the job ended well, with an error finding */
};

struct job {
    /* "[VARIABLE=VALUE...] PROGRAM [ARGUMENT...]", with a program from programs/ or examples/driver. */
    const char *command;
    bool checked;      /* under the checked library; with a sanitizer, every job is */
    const char *hunts; /* if set, it runs under `cufence hunt` with these options */
    const char *program;
    struct outcome outcome;
    json_t *report;
};

/* Lasts until the test ends. */
extern struct arena job_arena;
#define TEXT(...) arena_printf(&job_arena, __VA_ARGS__)

struct job job_run(const char *command);
struct job job_run_checked(const char *command);
struct job job_hunt(const char *options, const char *command);
/* Without cufence, and with no variables. */
void job_assert_passes_natively(const char *command);
/* Several at a time. Only `command` need be set. */
void job_run_all(struct job *jobs, size_t count);

/* Claims about a finding are separated by "; ":
 *   kernel.name=fill_words    the value at that path; `none` if there is none
 *   facts~null pointer        the value there, as JSON, contains that text
 *   freed@cuMemFree(input)    the trace there starts at a line of the program with that text; "@..." is the
 *                             launch's */
void job_assert_claims(const struct job *job, json_t *finding, const char *claims);
/* It ended with this status, and has just one finding. */
void job_assert_finding(const struct job *job, int status, const char *claims);
void job_assert_silent(const struct job *job);
void job_assert_ending(const struct job *job, int status, size_t findings);

/* A row of a suite's table. With no claims, the job must be silent. */
struct job_case {
    const char *command;
    int status;
    const char *claims;
};
#define SILENT 0, NULL
struct job job_check(const struct job_case *row);
