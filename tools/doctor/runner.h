/* Runs one probe in a child process with a time limit: a driver may hang or crash, and a fault ends all use
 * of the GPU in its process. */
#pragma once

#include <jansson.h>
#include <signal.h>
#include <stdbool.h>

#include "tools/text/arena.h"

struct probe_request {
    const char *probe;
    int device;
    double seconds;
    const char *library;        /* preloaded if not NULL, with defaults but for the next three */
    const char *dir, *evidence; /* CUFENCE_DIR, CUFENCE_EVIDENCE */
    bool core;
    const char *last_preload;   /* NULL for none */
    const sigset_t *interrupts; /* blocked by the caller; if one arrives, the child is ended. May be NULL. */
};

struct probe_result {
    json_t *output;     /* all that the probe emitted, as one object; the caller releases it */
    const char *ending; /* why a step may be missing: "no answer within 60 seconds" */
};

struct probe_result runner_run(struct arena *arena, const struct probe_request *request);
/* Returns NULL if the step passed; else the cause, in the arena. */
const char *runner_failure(struct arena *arena, const struct probe_result *result, const char *step);
