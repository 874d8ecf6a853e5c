/* Calls that were wrong in themselves: bad frees and copies, and what the driver refused. */
#pragma once

#include <stdatomic.h>

#include "interpose/shared/journal/format.h"
#include "interpose/stacks/sites.h"

/* Keeps the call as evidence; `launch` and `bytes` may be NULL. A call that the job may recover from, by
 * falling back or trying the next configuration, is held until the job ends or aborts; any other is shown at
 * once. */
void calls_record(struct journal_evidence evidence, const char *call, const struct site *site,
                  const struct journal_launch *launch, const void *bytes) EXCLUDES(main_lock);

/* Keeps a kernel's first launch whose inputs were saved, so that it can be replayed without a finding. */
void calls_keep_saved(const struct journal_launch *launch, const void *bytes) EXCLUDES(main_lock);
/* CUDA is being torn down, so a refusal is no longer the job's fault. */
void calls_ignore_refusals(void);

/* Whether anything is held. */
extern atomic_bool calls_held;
/* A launch has succeeded: refusals of the same kernel or place were probes, and so were a closed
 * library's. */
void calls_launched(const struct journal_launch *launch) REQUIRES(main_lock);
/* An image has loaded: one that was refused since the last launch was only the first choice. */
void calls_loaded(void) REQUIRES(main_lock);
/* The job has ended well. */
void calls_job_succeeded(void) REQUIRES(main_lock);
