/* The library's start, in steps: nothing is done and no file is made before the job needs it. */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"

/* After the driver's first successful cuInit. */
void lifecycle_driver_ready(void) EXCLUDES(main_lock);
/* Starts everything, the first time. Call it only when the job has a context or is about to: a process that
 * merely asks about GPUs leaves no file. False if we cannot work in this process. */
bool lifecycle_start(void);
/* Whether that has happened. */
bool lifecycle_started(void);
/* A child forked after cuInit passes everything through. */
bool lifecycle_in_forked_child(void);
