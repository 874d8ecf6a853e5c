/* Nodes that a job adds to a graph by hand. */
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/driver/copy_nodes.h"
#include "interpose/graphs/origins.h"
#include "interpose/lifecycle/lifecycle.h"

/* `params` may be NULL. */
static CUresult added(CUresult result, const CUgraphNode *made, CUgraph graph,
                      const CUgraphNodeParams *params)
{
    if (result != CUDA_SUCCESS || !lifecycle_started())
        return result;
    if (params && params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        origins_add_conditional(graph, *made, sites_here()->id, &params->conditional);
    else
        origins_add(graph, *made, sites_here()->id, NULL);
    return result;
}

CUresult hook_cuGraphAddKernelNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                                   const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return added(VIA->cuGraphAddKernelNode(made, graph, after, count, params), made, graph, NULL);
}

CUresult hook_cuGraphAddKernelNode_v2(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                      size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    return added(VIA->cuGraphAddKernelNode_v2(made, graph, after, count, params), made, graph, NULL);
}

CUresult hook_cuGraphAddNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                             CUgraphNodeParams *params)
{
    return copy_nodes_staged(made, graph, after, count, params)
               ? CUDA_SUCCESS
               : added(VIA->cuGraphAddNode(made, graph, after, count, params), made, graph, params);
}

/* An edge's data only lets a node start early, so a staged copy can do without. */
CUresult hook_cuGraphAddNode_v2(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    return copy_nodes_staged(made, graph, after, count, params)
               ? CUDA_SUCCESS
               : added(VIA->cuGraphAddNode_v2(made, graph, after, edges, count, params), made, graph, params);
}

CUresult hook_cuGraphAddNode_v3(CUgraphNode *made, CUgraph graph, const CUgraphNode *after,
                                const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    return copy_nodes_staged(made, graph, after, count, params)
               ? CUDA_SUCCESS
               : added(VIA->cuGraphAddNode_v3(made, graph, after, edges, count, params), made, graph, params);
}
