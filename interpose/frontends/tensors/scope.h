/* A framework calls its allocator outside any of the driver's hooks, and on threads that may have any context
 * current, or none. Our own work is done in one of these scopes, and its own allocator is called outside.
 */
#pragma once

#include "interpose/timeline/streams.h"
#include "shim/hooks.h"

struct scope {
    struct shim_call outer;
    int saved_errno;
};

void scope_enter(struct scope *scope);
void scope_leave(const struct scope *scope);

/* Whether the heap can be used: not before the start, after a fault, or in a forked child. */
bool scope_is_at_work(void);
/* The current context if it is on the device, or else any that is. */
struct context *scope_context(const struct device *device) EXCLUDES(main_lock);
/* The stream that the framework means by this handle on that device. */
enum stream_state scope_stream(const struct device *device, CUstream handle, struct stream **stream)
    EXCLUDES(main_lock);
