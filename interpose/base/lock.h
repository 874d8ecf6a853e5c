/* The one lock over the library's bookkeeping. It is never held across a driver call that can block, a loader
 * call or a report. Functions that need it say "Locked." and do not take it; the others must be called
 * without it. */
#pragma once

#include <stdbool.h>

void lock_take(void);
void lock_drop(void);
/* For a signal handler, whose own thread may hold the lock: whether it came free within a moment. */
bool lock_is_obtainable(void);
