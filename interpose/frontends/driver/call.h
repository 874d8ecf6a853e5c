/* What the hooks share. A hook stands in for one driver function: it translates the job's call for the layers
 * below, and passes it on. */
#pragma once

#include "interpose/heap/heap.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "shim/hooks.h"

/* The table through which the job's call goes on. */
#define VIA (shim_call.via)

/* Loading our kernel waits for all of a context's work (driver 580), and that work may be waiting for the
 * host. So each context is prepared before it has any. Returns its argument, which may be NULL. */
struct context *call_prepare(struct context *context) EXCLUDES(main_lock);
/* The current context; NULL if there is none, or we are not at work in this process. */
struct context *call_context(void) EXCLUDES(main_lock);
/* The stream that this call means. */
enum stream_state call_stream(CUstream handle, struct stream **stream) EXCLUDES(main_lock);
/* The heap's pool for one of the driver's. NULL for a pool that only the driver can serve: one that is shared
 * with other processes, limited, or not on a device. */
struct pool *call_pool(CUmemoryPool handle) EXCLUDES(main_lock);
/* Whether an open capture forbids this thread to allocate and free. If so, the driver has invalidated that
 * capture, and its error is CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED. */
bool call_is_forbidden_by_capture(void) EXCLUDES(main_lock);
/* The job has been given memory, so a library that was refused something has gone on without it. */
void call_went_on(void) EXCLUDES(main_lock);
