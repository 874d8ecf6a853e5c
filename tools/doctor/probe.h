/* What runs in a trial's child, as `cufence doctor --probe NAME --device N`. A probe prints JSON objects, one
 * a line, as it goes, so that what it learned survives a crash. A step is true, or the cause of its failure.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define PROBE_KERNEL "fill_words"
enum {
    PROBE_CULPRIT_THREADS = 64 /* only the launch that overruns has a block of this size */
};

/* Returns the exit status. Every probe starts with the step "driver". */
int probe_run(const char *name, int device);

/* Takes the value over. */
void probe_emit(const char *key, json_t *value);
/* Says true, or gpu_failure(). Returns `passed`. */
bool probe_step(const char *key, bool passed);

/* "path", "version", the step "start", "simulated", "mps", "devices" */
void probe_survey(int device);
/* The steps "context", "guard_pages", "stream_ordered", "load" and "kernel" */
void probe_device(int device);
/* The step "ready", the "address" that it will write to, the step "survived". Run it under the library. */
void probe_overrun(int device);
/* These two make no fault, and say nothing under MPS: whether the fault "record" answers, and whether a
 * context can be made with "dumps" armed. */
void probe_query(int device);
void probe_arm(int device);
