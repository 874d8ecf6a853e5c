/* Green contexts. Their share of the multiprocessors is not modelled. */
#include "tests/sim/stream.h"

static struct context *find(CUgreenCtx handle)
{
    struct context *context = handle_find(handle, HANDLE_CONTEXT);
    return context && context->alive && context->owner != context ? context : NULL;
}

ENTRY(cuDeviceGetDevResource, 12040, AFTER_INIT, (IGNORED CUdevice, device), (CUdevResource *, resource),
      (CUdevResourceType, type))
{
    *resource = (CUdevResource){type, .sm.smCount = MULTIPROCESSORS};
    return CUDA_SUCCESS;
}

ENTRY(cuDevSmResourceSplitByCount, 12040, AFTER_INIT, (CUdevResource *, parts), (unsigned *, count),
      (const CUdevResource *, whole), (IGNORED CUdevResource *, rest), (IGNORED unsigned, flags),
      (unsigned, least))
{
    for (unsigned i = 0; parts && i < *count; i++)
        parts[i] = (CUdevResource){whole->type, .sm.smCount = least};
    return CUDA_SUCCESS;
}

ENTRY(cuDevResourceGenerateDesc, 12040, AFTER_INIT, (CUdevResourceDesc *, made), (CUdevResource *, resources),
      (IGNORED unsigned, count))
{
    *made = (CUdevResourceDesc)resources;
    return CUDA_SUCCESS;
}

ENTRY(cuGreenCtxCreate, 12040, HEALTHY, (CUgreenCtx *, made), (IGNORED CUdevResourceDesc, resources),
      (CUdevice, device), (IGNORED unsigned, flags))
{
    return made ? context_create_green(device, (struct context **)made) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuGreenCtxDestroy, 12040, AFTER_INIT, (CUgreenCtx, handle))
{
    return find(handle) ? context_destroy_green(find(handle)) : CUDA_ERROR_INVALID_CONTEXT;
}

ENTRY(cuCtxFromGreenCtx, 12040, AFTER_INIT, (CUcontext *, context), (CUgreenCtx, handle))
{
    GIVE(context, (CUcontext)find(handle));
    return find(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

ENTRY(cuGreenCtxStreamCreate, 12050, HEALTHY, (CUstream *, made), (CUgreenCtx, handle), (unsigned, flags),
      (IGNORED int, priority))
{
    if (!made || !find(handle) || flags != CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *made = (CUstream)stream_create(find(handle), flags);
    return CUDA_SUCCESS;
}
