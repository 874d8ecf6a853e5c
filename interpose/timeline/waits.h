/* Waiting on the host. None of this is locked. */
#pragma once

#include "interpose/timeline/streams.h"

/* Whether the fence was passed within the limit, in nanoseconds. */
bool waits_for(struct fence fence, uint64_t limit);

/* A short wait for our own work, which a busy GPU may hold up. Once one has run out, the stream is not waited
 * for again until it has caught up. */
bool waits_for_internal(struct fence fence);

/* Runs `synchronize`, which waits for the whole context, and learns from it. */
CUresult waits_around(struct context *context, CUresult (*synchronize)(CUcontext));
/* cuCtxSynchronize, in that shape. */
CUresult waits_synchronize_current(CUcontext handle);
/* Waits for the context on our own account. That would end a capture, so during one it does nothing and gives
 * CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED. */
CUresult waits_for_context(struct context *context);
/* A sticky error, if the driver has one for the context; never blocks. */
CUresult waits_poll(struct context *context);

void waits_capture_begins(void);
void waits_capture_ended(void);
