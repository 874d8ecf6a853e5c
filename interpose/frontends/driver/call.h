/* What the hooks share. */
#pragma once

#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "shim/hooks.h"

/* The table through which the job's call goes on. */
#define VIA (shim_call.via)

/* The current context; NULL if there is none, or we are not at work in this process. */
struct context *call_context(void);
/* The stream that this call means. */
enum stream_state call_stream(CUstream handle, struct stream **stream);
