/* Moments at which we look for damage, because the job has just waited for the GPU or asks us to. */
#pragma once

#include "interpose/devices/contexts.h"
#include "shim/hooks.h"

/* The job has waited for some of the context's work: scans what is due, and reports. */
void checkpoint_after_wait(struct context *context) EXCLUDES(main_lock);
/* Reports what finished scans have found. */
void checkpoint_report(struct context *context) EXCLUDES(main_lock);

/* The pytest plugin and the notebook kernel call these two, to tie a finding to its test or cell. */

/* Waits for every context and checks every redzone. Returns a number that changes when the journal has new
 * evidence, repeats included; or -1 once a fault has cost the process its GPU. Never starts CUDA. */
SHIM_EXPORT int64_t cufence_checkpoint(void);
/* Where `cufence report` can read this process's journal; NULL before CUDA is used. */
SHIM_EXPORT const char *cufence_journal(void);
