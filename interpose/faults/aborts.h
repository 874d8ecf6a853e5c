/* A last report when the process aborts. The handler is installed only once there is a reason, and is
 * chained. */
#pragma once

#include "interpose/base/lock.h"

void aborts_watch(void);
/* After cuInit and before the first context. The driver aborts the process once it has written a dump. */
void aborts_arm_core_dumps(void) EXCLUDES(main_lock);
