/* Getting sitecustomize.py into a Python that is starting, and what the adapters that it loads may call. */
#pragma once

#include "interpose/base/lock.h"
#include "shim/hooks.h"

/* The answer to getenv("PYTHONPATH"), given the environment's own. */
char *startup_answer_pythonpath(char *value) EXCLUDES(main_lock);

/* What is to be done with a framework's tensor pool. */
enum pool_plan {
    PLAN_KEEP,
    PLAN_UNCACHED,      /* one cuMemAlloc for each tensor */
    PLAN_STREAM_ORDERED /* one cuMemAllocAsync */
};

/* The plan that the options ask for and the driver allows. */
SHIM_EXPORT int cufence_pool_plan(void);
/* Replaces what the summary says about a framework's pool. */
SHIM_EXPORT void cufence_note_pool(const char *framework, const char *note);
