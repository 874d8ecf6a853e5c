/* Paddle frees cuDNN's workspace during a capture, while the graph still refers to it. Its own pool would
 * have kept that memory, so we keep it too. */
#pragma once

#include "shim/hooks.h"

/* The Python adapter turns this on for the length of a capture on this thread. */
SHIM_EXPORT void cufence_keep_freed(int keep);
/* Whether this thread's cuMemFree is to leave its buffer alive. */
bool paddle_keeps_freed(void);
