/* What the hooks share. A hook stands in for one driver function: it translates the job's call for the layers
 * below, and passes it on. */
#pragma once

#include "interpose/heap/heap.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "shim/hooks.h"

/* The table through which the job's call goes on. */
#define VIA (shim_call.via)

/* The current context; NULL if there is none, or we are not at work in this process. */
struct context *call_context(void) EXCLUDES(main_lock);
/* The stream that this call means. */
enum stream_state call_stream(CUstream handle, struct stream **stream) EXCLUDES(main_lock);
/* The heap's pool for one of the driver's. NULL for a pool that only the driver can serve: one that is shared
 * with other processes, limited, or not on a device. */
struct pool *call_pool(CUmemoryPool handle) EXCLUDES(main_lock);
