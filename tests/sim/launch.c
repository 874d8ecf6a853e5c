#include "tests/sim/code.h"
#include "tests/sim/stream.h"

enum {
    PORTABLE_CLUSTER = 8,
    LARGEST_CLUSTER = 16
};

struct request {
    struct launch launch;
    void **params, **extra;
    bool cooperative;
    unsigned cluster[3]; /* zeros for none */
};

static uint64_t volume(const unsigned size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

static bool fits(const unsigned size[3], unsigned width, unsigned height, unsigned depth)
{
    return size[0] - 1 < width && size[1] - 1 < height && size[2] - 1 < depth;
}

static CUresult check_cluster(const struct request *request, const struct function *function)
{
    if (!volume(request->cluster))
        return CUDA_SUCCESS;
    for (int axis = 0; axis < 3; axis++)
        if (request->launch.grid[axis] % request->cluster[axis])
            return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    uint64_t most = function->large_clusters ? LARGEST_CLUSTER : PORTABLE_CLUSTER;
    return volume(request->cluster) > (settings.architecture >= 90 ? most : 1)
               ? CUDA_ERROR_INVALID_CLUSTER_SIZE
               : CUDA_SUCCESS;
}

static CUresult check_limits(const struct request *request, const struct function *function)
{
    const struct launch *launch = &request->launch;
    const struct kernel *kernel = function->kernel;
    uint64_t threads = volume(launch->block);
    if (!fits(launch->grid, INT32_MAX, GRID_HEIGHT, GRID_HEIGHT) ||
        !fits(launch->block, BLOCK_THREADS, BLOCK_THREADS, BLOCK_DEPTH) || threads > BLOCK_THREADS ||
        threads > (uint64_t)kernel->most_threads || launch->shared > (unsigned)function->most_dynamic_shared)
        return CUDA_ERROR_INVALID_VALUE;
    if (threads > (uint64_t)function_most_threads(kernel))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (request->cooperative &&
        volume(launch->grid) >
            (uint64_t)MULTIPROCESSORS * function_blocks_per_multiprocessor(kernel, threads, launch->shared))
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return check_cluster(request, function);
}

static CUresult pack_extra(struct work *work, void **extra)
{
    const void *bytes = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            bytes = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (!bytes || !size)
        return work->size ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    memcpy(work->bytes, bytes, *size < work->size ? *size : work->size);
    return CUDA_SUCCESS;
}

static CUresult pack(struct work *work, void **params, void **extra)
{
    const struct kernel *kernel = work->launch.kernel;
    if (extra)
        return params ? CUDA_ERROR_INVALID_VALUE : pack_extra(work, extra);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        if (!params || !params[i])
            return CUDA_ERROR_INVALID_VALUE;
        memcpy(work->bytes + kernel->parameters[i].offset, params[i], kernel->parameters[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult prepare(struct work *work, struct context *context, const struct request *request)
{
    struct function *function;
    CUresult result = library_resolve(request->launch.handle, context, &function);
    if (!result)
        result = check_limits(request, function);
    if (result)
        return result;
    const struct kernel *kernel = function->kernel;
    if (!kernel->twin)
        return CUDA_ERROR_NOT_SUPPORTED;
    *work = (struct work){WORK_KERNEL, context, entry_allocate(kernel->parameter_bytes),
                          kernel->parameter_bytes, .launch = request->launch};
    work->launch.kernel = kernel;
    work->launch.handle = (CUfunction)function;
    result = pack(work, request->params, request->extra);
    if (result)
        work_clear(work);
    return result;
}

CUresult launch_prepare_node(struct work *work, const CUDA_KERNEL_NODE_PARAMS *params)
{
    if (!params)
        return CUDA_ERROR_INVALID_VALUE;
    const struct function *function = handle_find(params->func, HANDLE_FUNCTION);
    struct context *context = context_current();
    if (function)
        context = function->module->context;
    else if (!params->func && params->ctx)
        context = handle_find(params->ctx, HANDLE_CONTEXT);
    struct request request = {{params->func ? params->func : (CUfunction)params->kern,
                               NULL,
                               {params->gridDimX, params->gridDimY, params->gridDimZ},
                               {params->blockDimX, params->blockDimY, params->blockDimZ},
                               params->sharedMemBytes},
                              .params = params->kernelParams,
                              .extra = params->extra};
    CUresult result = context_check(context);
    return result ? result : prepare(work, context, &request);
}

/* The stream's context decides, not the current one. */
static CUresult submit(CUstream handle, const struct request *request)
{
    struct stream *stream;
    struct work work;
    CUresult result = stream_find_for_work(handle, &stream);
    if (!result)
        result = prepare(&work, stream->context, request);
    return result ? result : stream_submit(stream, work);
}

ENTRY_PT(cuLaunchKernel, _ptsz, 4000, HEALTHY, (CUfunction, function), (unsigned, grid_x), (unsigned, grid_y),
         (unsigned, grid_z), (unsigned, block_x), (unsigned, block_y), (unsigned, block_z),
         (unsigned, shared), (CUstream, stream), (void **, params), (void **, extra))
{
    struct launch launch = {function, NULL, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared};
    return submit(stream, &(struct request){launch, .params = params, .extra = extra});
}

/* The deprecated way, for one thread and no parameters. */
ENTRY(cuFuncSetBlockShape, 2000, HEALTHY, (IGNORED CUfunction, function), (int, x), (int, y), (int, z))
{
    return x * y * z == 1 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

ENTRY(cuLaunchGrid, 2000, HEALTHY, (CUfunction, function), (int, width), (int, height))
{
    return cuLaunchKernel_body(function, width, height, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

ENTRY_PT(cuLaunchCooperativeKernel, _ptsz, 9000, HEALTHY, (CUfunction, function), (unsigned, grid_x),
         (unsigned, grid_y), (unsigned, grid_z), (unsigned, block_x), (unsigned, block_y),
         (unsigned, block_z), (unsigned, shared), (CUstream, stream), (void **, params))
{
    struct launch launch = {function, NULL, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared};
    return submit(stream, &(struct request){launch, .params = params, .cooperative = true});
}

ENTRY_PT(cuLaunchKernelEx, _ptsz, 11060, HEALTHY, (const CUlaunchConfig *, config), (CUfunction, function),
         (void **, params), (void **, extra))
{
    if (!config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    struct launch launch = {function,
                            NULL,
                            {config->gridDimX, config->gridDimY, config->gridDimZ},
                            {config->blockDimX, config->blockDimY, config->blockDimZ},
                            config->sharedMemBytes};
    struct request request = {launch, .params = params, .extra = extra};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            request.cooperative = attribute->value.cooperative;
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(request.cluster, &attribute->value.clusterDim, sizeof request.cluster);
    }
    return submit(config->hStream, &request);
}
