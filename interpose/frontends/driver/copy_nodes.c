/* Copies that a job adds to a graph by hand, or changes there. */
#include "interpose/frontends/driver/copy_nodes.h"

#include "interpose/frontends/driver/transfer.h"
#include "interpose/launches/arguments.h"
#include "interpose/lifecycle/lifecycle.h"

static bool needs_stage(const CUDA_MEMCPY3D *copy, CUcontext handle, struct crossing *crossing)
{
    const struct context *context = copy && lifecycle_started() && devices_count() > 1
                                        ? (handle ? contexts_find(handle) : contexts_current())
                                        : NULL;
    return context && transfer_needs_stage(arguments_of_copy(copy), context->device, false, crossing);
}

static bool staged(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                   const CUDA_MEMCPY3D *copy, CUcontext context)
{
    struct crossing crossing;
    return needs_stage(copy, context, &crossing) && staging_add(made, graph, after, count, copy, crossing);
}

bool copy_nodes_staged(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                       const CUgraphNodeParams *params)
{
    return params && params->type == CU_GRAPH_NODE_TYPE_MEMCPY &&
           staged(made, graph, after, count, &params->memcpy.copyParams, params->memcpy.copyCtx);
}

CUresult hook_cuGraphAddMemcpyNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                                   const CUDA_MEMCPY3D *copy, CUcontext context)
{
    return staged(made, graph, after, count, copy, context)
               ? CUDA_SUCCESS
               : VIA->cuGraphAddMemcpyNode(made, graph, after, count, copy, context);
}

CUresult copy_nodes_changed(CUresult result, CUgraphNode node, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    struct crossing crossing;
    if (result != CUDA_SUCCESS && (staging_may_have_made(node) || needs_stage(copy, context, &crossing)))
        staging_give_notice();
    return result;
}

CUresult hook_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *copy)
{
    return copy_nodes_changed(VIA->cuGraphMemcpyNodeSetParams(node, copy), node, copy, NULL);
}
