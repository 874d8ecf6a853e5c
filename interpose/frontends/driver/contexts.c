#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/faults/watches.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/drjit/drjit.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/checkpoint.h"
#include "interpose/lifecycle/ending.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/waits.h"

CUresult hook_cuInit(unsigned flags)
{
    CUresult result = VIA->cuInit(flags);
    if (result == CUDA_SUCCESS) {
        lifecycle_driver_ready();
        drjit_driver_ready(shim_call.caller);
    }
    return result;
}

static CUresult selected(CUresult result)
{
    if (result == CUDA_SUCCESS && call_context())
        contexts_selected_site = sites_here()->id;
    return result;
}

CUresult hook_cuCtxCreate_v2(CUcontext *made, unsigned flags, CUdevice device)
{
    return selected(VIA->cuCtxCreate_v2(made, flags, device));
}

CUresult hook_cuCtxCreate_v3(CUcontext *made, CUexecAffinityParam *affinity, int count, unsigned flags,
                             CUdevice device)
{
    return selected(VIA->cuCtxCreate_v3(made, affinity, count, flags, device));
}

CUresult hook_cuCtxCreate_v4(CUcontext *made, CUctxCreateParams *params, unsigned flags, CUdevice device)
{
    return selected(VIA->cuCtxCreate_v4(made, params, flags, device));
}

/* The runtime makes a primary context current before it is retained, and asking about it then would be an
 * error. */
CUresult hook_cuCtxSetCurrent(CUcontext handle)
{
    CUresult result = VIA->cuCtxSetCurrent(handle);
    if (result == CUDA_SUCCESS && lifecycle_started())
        contexts_selected_site = sites_here()->id;
    return result;
}

enum {
    PUSHES_REMEMBERED = 16
};
static _Thread_local uint32_t sites_below[PUSHES_REMEMBERED], pushes;

CUresult hook_cuCtxPushCurrent_v2(CUcontext handle)
{
    CUresult result = VIA->cuCtxPushCurrent_v2(handle);
    if (result == CUDA_SUCCESS)
        sites_below[pushes++ % PUSHES_REMEMBERED] = contexts_selected_site;
    return selected(result);
}

CUresult hook_cuCtxPopCurrent_v2(CUcontext *popped)
{
    CUresult result = VIA->cuCtxPopCurrent_v2(popped);
    if (result == CUDA_SUCCESS)
        contexts_selected_site = pushes ? sites_below[--pushes % PUSHES_REMEMBERED] : 0;
    return result;
}

static struct context *known(CUcontext handle)
{
    lock_take(&main_lock);
    struct context *context = contexts_known(handle);
    lock_drop(&main_lock);
    return context;
}

static CUresult destroy(CUcontext handle, CUresult (*real)(CUcontext))
{
    struct context *context = known(handle);
    if (!context || context->owner != context) /* the driver refuses a green one */
        return real(handle);
    ending_before_context(context);
    CUresult result = real(handle);
    ending_after_context(context, result == CUDA_SUCCESS, sites_here()->id);
    return result;
}

CUresult hook_cuCtxDestroy(CUcontext handle)
{
    return destroy(handle, VIA->cuCtxDestroy);
}

CUresult hook_cuCtxDestroy_v2(CUcontext handle)
{
    return destroy(handle, VIA->cuCtxDestroy_v2);
}

CUresult hook_cuCtxAttach(CUcontext *attached, unsigned flags)
{
    CUresult result = VIA->cuCtxAttach(attached, flags);
    struct context *context = result == CUDA_SUCCESS ? call_context() : NULL;
    if (context)
        context->attached++;
    return result;
}

/* The detachment that matches a context's creation destroys it. */
CUresult hook_cuCtxDetach(CUcontext handle)
{
    struct context *context = known(handle);
    if (!context || !context->attached)
        return destroy(handle, VIA->cuCtxDetach);
    CUresult result = VIA->cuCtxDetach(handle);
    context->attached -= result == CUDA_SUCCESS;
    return result;
}

static CUresult synchronize(struct context *context, CUresult (*real)(CUcontext))
{
    watches_check_all();
    uint64_t start = time_steady();
    CUresult result = waits_around(context, real);
    if (result == CUDA_SUCCESS) {
        heap_resume_frees(job_heap, context, start);
        checkpoint_after_wait(context);
        heap_trim_waited(job_heap, context->device);
    }
    return result;
}

CUresult hook_cuCtxSynchronize(void)
{
    struct context *context = call_context();
    return context ? synchronize(context, waits_synchronize_current) : VIA->cuCtxSynchronize();
}

CUresult hook_cuCtxSynchronize_v2(CUcontext handle)
{
    struct context *context = handle ? known(handle) : call_context();
    return context ? synchronize(context, VIA->cuCtxSynchronize_v2) : VIA->cuCtxSynchronize_v2(handle);
}

/* The driver's peer access does not reach mapped memory, so it is repeated on the heap's. */
static CUresult peer_changed(CUresult result, CUcontext handle, bool allowed)
{
    struct context *reader = result == CUDA_SUCCESS ? call_context() : NULL,
                   *peer = reader ? contexts_find(handle) : NULL, *owner = peer ? peer->owner : NULL;
    if (!owner || owner->device == reader->device)
        return result;
    uint64_t bit = devices_bit(reader->device->index);
    lock_take(&main_lock);
    uint64_t peers = owner->peers = allowed ? owner->peers | bit : owner->peers & ~bit;
    ((struct journal_context *)journal_record(SECTION_CONTEXTS, owner->id))->peers = peers;
    lock_drop(&main_lock);
    struct pool *pool = heap_context_pool(job_heap, owner);
    if (pool)
        heap_set_access(job_heap, pool, peers);
    heap_set_access(job_heap, heap_tensor_pool(job_heap, owner->device), peers);
    return result;
}

CUresult hook_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    return peer_changed(VIA->cuCtxEnablePeerAccess(peer, flags), peer, true);
}

CUresult hook_cuCtxDisablePeerAccess(CUcontext peer)
{
    return peer_changed(VIA->cuCtxDisablePeerAccess(peer), peer, false);
}
