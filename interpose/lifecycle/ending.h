/* The end of a context and of the process: the last wait, the last scan and the last report. */
#pragma once

#include "interpose/devices/contexts.h"

/* These go around a call that may destroy the context. */
void ending_before_context(struct context *context) EXCLUDES(main_lock);
void ending_after_context(struct context *context, bool gone, uint32_t site) EXCLUDES(main_lock);

/* Arranges a scan and a report at exit, before the exit handlers that are registered by now: the driver and
 * the runtime tear themselves down in theirs. Leaks and the exit status are settled only after all
 * destructors. */
void ending_precede_teardown(void);
/* Whether they are settled. Other threads may still call the driver afterwards. */
bool ending_is_over(void);
/* Whether the process is exiting. Its redzones have then been scanned, and the driver may be gone. */
bool ending_has_begun(void);
