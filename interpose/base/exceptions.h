/* Calling the job's C++ code, which may throw through our frames. The compiler's own cleanups would need
 * libgcc_s, and the library links libc alone. */
#pragma once

#include "interpose/base/lock.h"

/* Calls body(data), and then finally(data), also if an exception leaves the first. The second must not throw.
 */
void exceptions_try_finally(void (*body)(void *data), void (*finally)(void *data), void *data) BLOCKS;
/* Calls body(data), and drops any exception that leaves it. Only for a thread of our own: the C++ runtime
 * goes on counting that exception as uncaught there. */
void exceptions_try_catch(void (*body)(void *data), void *data) BLOCKS;
