/* The end of a context and of the process: the last wait, the last scan and the last report. */
#pragma once

#include "interpose/devices/contexts.h"

/* These go around a call that may destroy the context. */
void ending_before_context(struct context *context) EXCLUDES(main_lock);
void ending_after_context(struct context *context, bool gone, uint32_t site) EXCLUDES(main_lock);

/* For on_exit. It is registered after the CUDA runtime's own handler, so the contexts are still there. */
void ending_at_exit(int status, void *unused) EXCLUDES(main_lock);
/* Whether that has run. The job's destructors may still call the driver afterwards. */
bool ending_is_over(void);
