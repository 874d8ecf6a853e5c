#include "interpose/frontends/tensors/scope.h"

#include <errno.h>

#include "interpose/faults/faults.h"
#include "interpose/lifecycle/lifecycle.h"

void scope_enter(struct scope *scope)
{
    *scope = (struct scope){shim_call, errno};
    shim_call = (struct shim_call){.name = "the framework's allocator", .via = &driver};
}

void scope_leave(const struct scope *scope)
{
    shim_call = scope->outer;
    errno = scope->saved_errno;
}

bool scope_is_at_work(void)
{
    return lifecycle_started() && !lifecycle_in_forked_child() && !faults_happened();
}

struct context *scope_context(const struct device *device)
{
    struct context *context = contexts_current();
    if (context && context->device == device)
        return context;
    lock_take(&main_lock);
    context = contexts_on(device);
    lock_drop(&main_lock);
    return context;
}

enum stream_state scope_stream(const struct device *device, CUstream handle, struct stream **stream)
{
    struct context_scope scope;
    enum stream_state state = streams_find(handle, false, stream);
    if ((*stream && (*stream)->context->device == device) || !contexts_enter(scope_context(device), &scope))
        return state;
    state = streams_find(handle, false, stream);
    contexts_leave(&scope);
    return state;
}
