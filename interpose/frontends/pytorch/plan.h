/* What is done with PyTorch's allocator, and what the summary says of it. */
#pragma once

#include "interpose/base/lock.h"
#include "shim/hooks.h"

/* PyTorch asks for its allocator's settings while libc10_cuda loads, which is when the plan is made. `value`
 * is the environment's own. */
char *plan_answer_getenv(const char *name, char *value) EXCLUDES(main_lock);
/* We now stand behind the allocator, or cannot for this reason. */
void plan_settle(const char *problem) EXCLUDES(main_lock);

/* For the Python adapter: an enum pool_plan, which is PLAN_STREAM_ORDERED if we stand behind the allocator.
 */
SHIM_EXPORT int cufence_pytorch_plan(void);
