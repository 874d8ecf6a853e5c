/* Getting sitecustomize.py into a Python that is starting, and what the adapters that it loads may call. */
#pragma once

#include "interpose/base/lock.h"
#include "shim/hooks.h"

/* The answer to getenv("PYTHONPATH"), given the environment's own. */
char *startup_answer_pythonpath(char *value) EXCLUDES(main_lock);

/* For a Python that is running without the hook, as with -I: its main thread is soon to run one package's
 * adapter. The name must outlast the call. */
void startup_adapt_late(const char *package);

/* What is to be done with a framework's tensor pool. */
enum pool_plan {
    PLAN_KEEP,
    PLAN_UNCACHED,      /* one cuMemAlloc for each tensor */
    PLAN_STREAM_ORDERED /* one buffer for each tensor, allocated and freed in its stream's order */
};

/* The plan that the options ask for and the driver allows. */
SHIM_EXPORT int cufence_pool_plan(void);
/* The adapter has turned its framework's pool off. */
SHIM_EXPORT void cufence_stand_in(void);
/* Replaces what the summary says about a framework's pool. */
SHIM_EXPORT void cufence_note_pool(const char *framework, const char *note, int is_checked);
