#include "tests/sim/code.h"
#include "tests/sim/device.h"
#include "tests/sim/fault.h"
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

#include <utlist.h>

struct context *context_all;

static _Thread_local struct context *stack[256];
static _Thread_local size_t depth;

struct context *context_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

struct context *context_owner(void)
{
    return depth ? context_current()->owner : NULL;
}

CUresult context_check(const struct context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static struct context *named_or_current(CUcontext handle)
{
    return handle ? handle_find(handle, HANDLE_CONTEXT) : context_current();
}

static struct context *create(CUdevice device)
{
    struct context *context = handle_create(HANDLE_CONTEXT, sizeof *context);
    context->device = device;
    context->owner = context;
    LL_PREPEND(context_all, context);
    return context;
}

static void start(struct context *context)
{
    static uint64_t started;
    context->id = ++started;
    context->alive = true;
    context->arena = buffer_create_arena(context->device, context, NULL);
    context->legacy = stream_create(context, CU_STREAM_DEFAULT);
    context->debugger = record_create_debugger();
}

/* Pools and the program's own mappings belong to the device, and stay. */
static void stop(struct context *context)
{
    queue_wait_context(context);
    if (!context->alive)
        return;
    context->alive = false;
    while (context->streams)
        stream_destroy(context->streams);
    while (context->events)
        event_destroy(context->events);
    while (context->modules)
        module_destroy(context->modules);
    buffer_destroy_arena(context->arena);
    host_release_context(context);
    peer_forget(context);
}

static CUresult push(struct context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context->owner != context && !context->alive) /* the driver frees a green context's object */
        abort();
    if (depth == COUNT(stack))
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

static CUresult create_and_push(CUcontext *made, unsigned flags, CUdevice device)
{
    if (!made)
        return CUDA_ERROR_INVALID_VALUE;
    if (!device_find(device))
        return CUDA_ERROR_INVALID_DEVICE;
    struct context *context = create(device);
    context->flags = flags;
    start(context);
    *made = (CUcontext)context;
    return push(context);
}

ENTRY(cuCtxCreate_v2, 3020, HEALTHY, (CUcontext *, made), (unsigned, flags), (CUdevice, device))
{
    return create_and_push(made, flags, device);
}

ENTRY(cuCtxCreate_v3, 11040, HEALTHY, (CUcontext *, made), (IGNORED CUexecAffinityParam *, affinity),
      (int, count), (unsigned, flags), (CUdevice, device))
{
    return count ? CUDA_ERROR_NOT_SUPPORTED : create_and_push(made, flags, device);
}

ENTRY(cuCtxCreate_v4, 12050, HEALTHY, (CUcontext *, made), (CUctxCreateParams *, params), (unsigned, flags),
      (CUdevice, device))
{
    if (params && (params->numExecAffinityParams || params->cigParams))
        return CUDA_ERROR_NOT_SUPPORTED;
    return create_and_push(made, flags, device);
}

static CUresult destroy(CUcontext handle)
{
    struct context *context = handle_find(handle, HANDLE_CONTEXT);
    if (context_check(context) || device_find(context->device)->primary == context->owner)
        return CUDA_ERROR_INVALID_CONTEXT;
    stop(context);
    depth -= context_current() == context;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxDestroy, 2000, AFTER_INIT, (CUcontext, handle))
{
    return destroy(handle);
}

ENTRY(cuCtxDestroy_v2, 4000, AFTER_INIT, (CUcontext, handle))
{
    return destroy(handle);
}

/* A primary context keeps its handle through a reset. */
ENTRY(cuDevicePrimaryCtxRetain, 7000, HEALTHY, (CUcontext *, made), (CUdevice, ordinal))
{
    struct device *device = device_find(ordinal);
    if (!device || !made)
        return device ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_DEVICE;
    if (!device->primary)
        device->primary = create(ordinal);
    if (!device->primary->alive)
        start(device->primary);
    device->primary_users++;
    *made = (CUcontext)device->primary;
    return CUDA_SUCCESS;
}

static CUresult release_primary(struct device *device)
{
    if (!device || !device->primary_users)
        return device ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_DEVICE;
    if (device->primary_users == 1)
        queue_wait_context(device->primary); /* another thread may retain it meanwhile */
    if (device->primary_users && !--device->primary_users)
        stop(device->primary);
    return CUDA_SUCCESS;
}

CUresult context_create_green(CUdevice device, struct context **made)
{
    CUcontext primary;
    CUresult result = cuDevicePrimaryCtxRetain_body(&primary, device);
    if (result)
        return result;
    *made = create(device);
    (*made)->owner = (struct context *)primary;
    (*made)->debugger = (*made)->owner->debugger;
    (*made)->alive = true;
    (*made)->legacy = stream_create(*made, CU_STREAM_DEFAULT);
    return CUDA_SUCCESS;
}

/* Its work goes on. */
CUresult context_destroy_green(struct context *green)
{
    green->alive = false;
    while (green->streams)
        stream_destroy(green->streams);
    return release_primary(device_find(green->device));
}

static CUresult reset_primary(struct device *device)
{
    if (device && device->primary)
        stop(device->primary);
    return device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

ENTRY(cuDevicePrimaryCtxRelease, 7000, AFTER_INIT, (CUdevice, device))
{
    return release_primary(device_find(device));
}

ENTRY(cuDevicePrimaryCtxRelease_v2, 11000, AFTER_INIT, (CUdevice, device))
{
    return release_primary(device_find(device));
}

ENTRY(cuDevicePrimaryCtxReset, 7000, AFTER_INIT, (CUdevice, device))
{
    return reset_primary(device_find(device));
}

ENTRY(cuDevicePrimaryCtxReset_v2, 11000, AFTER_INIT, (CUdevice, device))
{
    return reset_primary(device_find(device));
}

ENTRY(cuDevicePrimaryCtxGetState, 7000, AFTER_INIT, (CUdevice, ordinal), (unsigned *, flags), (int *, active))
{
    struct device *device = device_find(ordinal);
    if (!device)
        return CUDA_ERROR_INVALID_DEVICE;
    GIVE(flags, 0);
    GIVE(active, !context_check(device->primary));
    return CUDA_SUCCESS;
}

ENTRY(cuCtxSetCurrent, 4000, AFTER_INIT, (CUcontext, handle))
{
    struct context *context = handle_find(handle, HANDLE_CONTEXT);
    if (handle && !context)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth -= depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

ENTRY(cuCtxPushCurrent_v2, 4000, AFTER_INIT, (CUcontext, handle))
{
    return push(handle_find(handle, HANDLE_CONTEXT));
}

ENTRY(cuCtxPopCurrent_v2, 4000, AFTER_INIT, (CUcontext *, popped))
{
    GIVE(popped, (CUcontext)context_current());
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxGetCurrent, 4000, AFTER_INIT, (CUcontext *, current))
{
    GIVE(current, (CUcontext)context_current());
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_device(CUdevice *device, const struct context *context)
{
    CUresult result = context_check(context);
    if (!result)
        GIVE(device, context->device);
    return result;
}

ENTRY(cuCtxGetDevice, 2000, AFTER_INIT, (CUdevice *, device))
{
    return get_device(device, context_current());
}

ENTRY(cuCtxGetDevice_v2, 13000, AFTER_INIT, (CUdevice *, device), (CUcontext, handle))
{
    return get_device(device, named_or_current(handle));
}

ENTRY(cuCtxGetId, 12000, AFTER_INIT, (CUcontext, handle), (unsigned long long *, id))
{
    struct context *context = named_or_current(handle);
    CUresult result = context_check(context);
    if (!result)
        GIVE(id, context->id);
    return result;
}

ENTRY(cuCtxGetFlags, 7000, IN_CONTEXT, (unsigned *, flags))
{
    GIVE(flags, context_current()->flags);
    return CUDA_SUCCESS;
}

static CUresult synchronize(struct context *context)
{
    CUresult result = context_check(context);
    if (!result)
        result = capture_check_context_wait(context);
    if (!result)
        result = queue_wait_context(context);
    if (!result)
        pool_trim_to_thresholds();
    return result;
}

ENTRY(cuCtxSynchronize, 2000, HEALTHY, (void, ))
{
    return synchronize(context_current());
}

ENTRY(cuCtxSynchronize_v2, 13000, HEALTHY, (CUcontext, handle))
{
    return synchronize(named_or_current(handle));
}
