/* Time limits on child processes. A child that is stuck inside the kernel module may not die even when
 * killed, so no wait is unbounded. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Monotonic time, in seconds. */
double deadline_now(void);
/* Reaps the child, unless the time runs out or one of the blocked `interrupts` is pending first. Both
 * pointers may be NULL. */
bool deadline_reap(pid_t child, double seconds, const sigset_t *interrupts, int *status);
