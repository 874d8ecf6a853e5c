/* The probes. Each runs in a child, as `cufence doctor --probe NAME --device N`, and prints one JSON object a
 * line as it goes, so that its results survive a crash. The value of a step is true, or the cause of its
 * failure. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define PROBE_KERNEL "fill_words"
enum {
    PROBE_CULPRIT_THREADS = 64 /* only the launch that overruns has a block of this size */
};

/* Returns the exit status. Every probe starts with the step "driver". */
int probe_run(const char *name, int device);

/* Prints one key and its value, and releases the value. */
void probe_emit(const char *key, json_t *value);
/* Emits true, or else gpu_failure(). Returns `passed`. */
bool probe_step(const char *key, bool passed);

/* Emits "path", "version", the step "start", "simulated", "mps" and "devices". */
void probe_survey(int device);
/* Emits the steps "context", "guard_pages", "stream_ordered", "load" and "kernel". */
void probe_device(int device);
/* Emits the step "ready", the "address" that it will write to, and the step "survived". Needs the library. */
void probe_overrun(int device);
/* These two make no fault, and emit nothing under MPS. The first emits "record": whether the driver's fault
 * record can be read. The second emits "dumps": whether a context can be made with core dumps on. */
void probe_query(int device);
void probe_arm(int device);
