/* Waiting on the host for the GPU. */
#pragma once

#include "interpose/base/time.h"
#include "interpose/timeline/streams.h"

/* Whether the fence was passed within the limit, in nanoseconds. */
bool waits_for(struct fence fence, uint64_t limit) BLOCKS;

/* Waits for one of the job's streams, and no other, for as long as the fence is pending. It gives up at the
 * deadline, or at a fault. */
void waits_while_pending(struct fence fence, struct deadline *deadline) BLOCKS;

/* A short wait for work on an internal stream, which a busy GPU may hold up. Once one has run out, the stream
 * is not waited for again until it has caught up. */
bool waits_for_internal(struct fence fence) BLOCKS;

/* Runs `synchronize`, which waits for the whole context, and notes what has then finished. */
CUresult waits_around(struct context *context, CUresult (*synchronize)(CUcontext)) BLOCKS;
/* cuCtxSynchronize, in the form that waits_around takes. */
CUresult waits_synchronize_current(CUcontext handle) BLOCKS;
/* Waits for the context's owner on our own account. While a capture is open it does nothing, and gives
 * CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED. */
CUresult waits_for_context(struct context *context) BLOCKS;
/* Waits as the driver does inside cuMemFree: for the whole context, even while a capture is open. Only for a
 * call of the job's that would natively wait so. */
CUresult waits_as_for_free(struct context *context) BLOCKS;
/* A sticky error, if the driver has one for the context; never blocks. */
CUresult waits_poll(struct context *context) BLOCKS;
