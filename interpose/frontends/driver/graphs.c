#include "interpose/graphs/graphs.h"
#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/frontends/driver/copy_nodes.h"
#include "interpose/frontends/driver/submission.h"
#include "interpose/graphs/origins.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/events.h"

static bool succeeded(CUresult result)
{
    return result == CUDA_SUCCESS && lifecycle_started();
}

static CUresult set_from(CUresult result, const CUgraphExec *exec, CUgraph graph)
{
    if (succeeded(result))
        graphs_set(*exec, graph, sites_here()->id);
    return result;
}

CUresult hook_cuGraphInstantiate(CUgraphExec *made, CUgraph graph, CUgraphNode *failed, char *log,
                                 size_t log_size)
{
    return set_from(VIA->cuGraphInstantiate(made, graph, failed, log, log_size), made, graph);
}

CUresult hook_cuGraphInstantiate_v2(CUgraphExec *made, CUgraph graph, CUgraphNode *failed, char *log,
                                    size_t log_size)
{
    return set_from(VIA->cuGraphInstantiate_v2(made, graph, failed, log, log_size), made, graph);
}

CUresult hook_cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags)
{
    return set_from(VIA->cuGraphInstantiateWithFlags(made, graph, flags), made, graph);
}

CUresult hook_cuGraphInstantiateWithParams(CUgraphExec *made, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    return set_from(VIA->cuGraphInstantiateWithParams(made, graph, params), made, graph);
}

CUresult hook_cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *failed,
                                CUgraphExecUpdateResult *outcome)
{
    return set_from(VIA->cuGraphExecUpdate(exec, graph, failed, outcome), &exec, graph);
}

CUresult hook_cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    return set_from(VIA->cuGraphExecUpdate_v2(exec, graph, outcome), &exec, graph);
}

static CUresult kernel_set(CUresult result, CUgraphExec exec, CUgraphNode node,
                           const CUDA_KERNEL_NODE_PARAMS *params)
{
    if (succeeded(result))
        graphs_set_node(exec, node, nodes_kernel(params, sites_here()->id));
    return result;
}

static CUresult copy_set(CUresult result, CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *copy,
                         CUcontext context)
{
    if (succeeded(result))
        graphs_set_node(exec, node, nodes_copy(copy, sites_here()->id));
    return copy_nodes_changed(result, node, copy, context);
}

static CUresult memset_set(CUresult result, CUgraphExec exec, CUgraphNode node,
                           const CUDA_MEMSET_NODE_PARAMS *params)
{
    if (succeeded(result))
        graphs_set_node(exec, node, nodes_memset(params, sites_here()->id));
    return result;
}

CUresult hook_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                             const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUDA_KERNEL_NODE_PARAMS longer = {0};
    if (params)
        memcpy(&longer, params, sizeof *params);
    return kernel_set(VIA->cuGraphExecKernelNodeSetParams(exec, node, params), exec, node, &longer);
}

CUresult hook_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                                const CUDA_KERNEL_NODE_PARAMS *params)
{
    return kernel_set(VIA->cuGraphExecKernelNodeSetParams_v2(exec, node, params), exec, node, params);
}

CUresult hook_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *copy,
                                             CUcontext context)
{
    return copy_set(VIA->cuGraphExecMemcpyNodeSetParams(exec, node, copy, context), exec, node, copy,
                    context);
}

CUresult hook_cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                             const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    return memset_set(VIA->cuGraphExecMemsetNodeSetParams(exec, node, params, context), exec, node, params);
}

CUresult hook_cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
    events_distrust(event);
    return VIA->cuGraphExecEventRecordNodeSetEvent(exec, node, event);
}

CUresult hook_cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    CUresult result = VIA->cuGraphExecChildGraphNodeSetParams(exec, node, child);
    if (succeeded(result))
        graphs_set_child(child);
    return result;
}

/* The members of the union begin as the older structures do. */
CUresult hook_cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUDA_MEMSET_NODE_PARAMS memset;
    } older;
    CUresult result = VIA->cuGraphExecNodeSetParams(exec, node, params);
    if (params && params->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return copy_set(result, exec, node, &params->memcpy.copyParams, params->memcpy.copyCtx);
    if (!succeeded(result) || !params)
        return result;
    if (params->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        events_distrust(params->eventRecord.event);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graphs_set_child(params->graph.graph);
    memcpy(&older, &params->kernel, sizeof older);
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return kernel_set(result, exec, node, &older.kernel);
    if (params->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return memset_set(result, exec, node, &older.memset);
    return result;
}

CUresult hook_cuGraphExecDestroy(CUgraphExec exec)
{
    graphs_destroy(exec);
    return VIA->cuGraphExecDestroy(exec);
}

CUresult hook_cuGraphDestroy(CUgraph graph)
{
    origins_forget(graph);
    return VIA->cuGraphDestroy(graph);
}

HOT_PATH CUresult hook_cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    struct submission submission;
    if (!submission_open(&submission, stream, LAUNCH_GRAPH))
        return submission_refused_untracked(&submission, VIA->cuGraphLaunch(exec, stream));
    heap_before_graph_launch(job_heap, submission.stream->context->device);
    lock_take(&main_lock);
    submission.record.graph = graphs_id(exec);
    submission.record.what = journal_literal(shim_call.name);
    lock_drop(&main_lock);
    submission_begin(&submission, NULL, 0);
    CUresult result = VIA->cuGraphLaunch(exec, stream);
    struct fence fence = submission_end(&submission, result);
    if (!fence.stream)
        return result;
    lock_take(&main_lock);
    graphs_launched(exec, fence, submission.record.number);
    lock_drop(&main_lock);
    if (settings()->mode == MODE_STRICT)
        graphs_scan(exec, submission.stream);
    if (UNLIKELY(*settings()->capture))
        graphs_save_inputs(&(struct inputs_request){"a graph's node", &submission.record, NULL,
                                                    submission.stream->context, VIA, stream});
    return result;
}
