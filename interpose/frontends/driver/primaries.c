/* Primary contexts, and the green contexts that each hold one. */
#include "interpose/frontends/driver/call.h"
#include "interpose/lifecycle/ending.h"
#include "interpose/lifecycle/lifecycle.h"

/* A primary context keeps its handle through a reset. The runtime may retain it unseen, so the true count may
 * be higher. */
static struct {
    CUcontext handle;
    unsigned retains;
} primaries[JOURNAL_MOST_DEVICES] GUARDED_BY(main_lock);

static struct context *retained(CUcontext handle, CUdevice device)
{
    lock_take(&main_lock);
    primaries[device].handle = handle;
    primaries[device].retains++;
    lock_drop(&main_lock);
    return call_prepare(contexts_find(handle));
}

CUresult hook_cuDevicePrimaryCtxRetain(CUcontext *made, CUdevice device)
{
    CUresult result = VIA->cuDevicePrimaryCtxRetain(made, device);
    if (result == CUDA_SUCCESS && lifecycle_start() && devices_at(device))
        retained(*made, device);
    return result;
}

static bool is_active(CUdevice device)
{
    unsigned flags;
    int active = 0;
    return driver.cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active;
}

static CUcontext primary_of(CUdevice device)
{
    lock_take(&main_lock);
    CUcontext handle = primaries[device].handle;
    lock_drop(&main_lock);
    if (!handle && is_active(device) && driver.cuDevicePrimaryCtxRetain(&handle, device) == CUDA_SUCCESS)
        driver.cuDevicePrimaryCtxRelease_v2(device);
    return handle;
}

/* Returns the context if this release may be its end. Pass that on to after_release. */
static struct context *before_release(CUdevice device, bool resets)
{
    if (!lifecycle_started() || !devices_at(device))
        return NULL;
    CUcontext handle = primary_of(device);
    lock_take(&main_lock);
    struct context *context = contexts_known(handle);
    bool last = context && (resets || primaries[device].retains <= 1);
    primaries[device].retains -= context && !resets && primaries[device].retains;
    lock_drop(&main_lock);
    if (last)
        ending_before_context(context);
    return last ? context : NULL;
}

static CUresult after_release(CUresult result, struct context *context, bool resets)
{
    if (context)
        ending_after_context(context,
                             result == CUDA_SUCCESS && (resets || !is_active(context->device->index)),
                             sites_here()->id);
    return result;
}

static CUresult release_primary(CUdevice device, CUresult (*real)(CUdevice), bool resets)
{
    struct context *ending = before_release(device, resets);
    return after_release(real(device), ending, resets);
}

CUresult hook_cuDevicePrimaryCtxRelease(CUdevice device)
{
    return release_primary(device, VIA->cuDevicePrimaryCtxRelease, false);
}

CUresult hook_cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    return release_primary(device, VIA->cuDevicePrimaryCtxRelease_v2, false);
}

CUresult hook_cuDevicePrimaryCtxReset(CUdevice device)
{
    return release_primary(device, VIA->cuDevicePrimaryCtxReset, true);
}

CUresult hook_cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    return release_primary(device, VIA->cuDevicePrimaryCtxReset_v2, true);
}

CUresult hook_cuGreenCtxCreate(CUgreenCtx *made, CUdevResourceDesc resources, CUdevice device, unsigned flags)
{
    CUcontext handle;
    CUresult result = VIA->cuGreenCtxCreate(made, resources, device, flags);
    struct context *primary = result == CUDA_SUCCESS && lifecycle_start() && devices_at(device)
                                  ? retained(primary_of(device), device)
                                  : NULL;
    if (primary && driver.cuCtxFromGreenCtx(&handle, *made) == CUDA_SUCCESS)
        contexts_add_green(handle, primary);
    return result;
}

/* It has no memory to scan, so nothing is waited for. */
CUresult hook_cuGreenCtxDestroy(CUgreenCtx green)
{
    CUcontext handle = NULL;
    if (green && lifecycle_started())
        driver.cuCtxFromGreenCtx(&handle, green);
    lock_take(&main_lock);
    struct context *context = contexts_known(handle);
    lock_drop(&main_lock);
    if (!context)
        return VIA->cuGreenCtxDestroy(green);
    streams_mark_ends(context);
    struct context *ending = before_release(context->device->index, false);
    contexts_close(context);
    CUresult result = VIA->cuGreenCtxDestroy(green);
    if (result == CUDA_SUCCESS) {
        contexts_forget(context, sites_here()->id);
        streams_forget_context(context);
    } else {
        contexts_reopen(context);
    }
    return after_release(result, ending, false);
}
