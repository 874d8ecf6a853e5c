/* Instantiated graphs. A launch takes the nodes as they are at the call. */
#include "tests/sim/stream.h"

struct exec {
    struct handle handle;
    struct graph *graph;
    struct task *last_launch; /* launches of one exec never overlap */
};

static CUresult instantiate(CUgraphExec *made, CUgraph handle)
{
    const struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!made || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    struct exec *exec = handle_create(HANDLE_EXEC, sizeof *exec);
    exec->graph = graph_clone(graph);
    *made = (CUgraphExec)exec;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphInstantiate, 10000, IN_CONTEXT, (CUgraphExec *, made), (CUgraph, graph),
      (IGNORED CUgraphNode *, failed), (IGNORED char *, log), (IGNORED size_t, log_size))
{
    return instantiate(made, graph);
}

ENTRY(cuGraphInstantiate_v2, 11000, IN_CONTEXT, (CUgraphExec *, made), (CUgraph, graph),
      (IGNORED CUgraphNode *, failed), (IGNORED char *, log), (IGNORED size_t, log_size))
{
    return instantiate(made, graph);
}

ENTRY(cuGraphInstantiateWithFlags, 11040, IN_CONTEXT, (CUgraphExec *, made), (CUgraph, graph),
      (IGNORED unsigned long long, flags))
{
    return instantiate(made, graph);
}

ENTRY_PT(cuGraphInstantiateWithParams, _ptsz, 12000, IN_CONTEXT, (CUgraphExec *, made), (CUgraph, graph),
         (CUDA_GRAPH_INSTANTIATE_PARAMS *, params))
{
    if (!params)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = instantiate(made, graph);
    params->hErrNode_out = NULL;
    params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

ENTRY(cuGraphExecDestroy, 10000, AFTER_INIT, (CUgraphExec, handle))
{
    struct exec *exec = handle_find(handle, HANDLE_EXEC);
    if (!exec)
        return CUDA_ERROR_INVALID_VALUE;
    graph_destroy(exec->graph);
    queue_drop(exec->last_launch);
    handle_destroy(exec);
    return CUDA_SUCCESS;
}

static CUgraphExecUpdateResult compare(const struct graph *old, const struct graph *new)
{
    if (old->nodes.count != new->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    CUgraphExecUpdateResult outcome = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    for (size_t i = 0; i < old->nodes.count && !outcome; i++) {
        const struct node *a = old->nodes.items[i], *b = new->nodes.items[i];
        if (a->after.count != b->after.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t edge = 0; edge < a->after.count; edge++)
            if (a->after.items[edge]->index != b->after.items[edge]->index)
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (node_type(a) != node_type(b))
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (a->child)
            outcome = compare(a->child, b->child);
    }
    return outcome;
}

static void update(struct graph *old, const struct graph *new)
{
    for (size_t i = 0; i < old->nodes.count; i++) {
        node_set_work(old->nodes.items[i], work_duplicate(&new->nodes.items[i]->work));
        if (old->nodes.items[i]->child)
            update(old->nodes.items[i]->child, new->nodes.items[i]->child);
    }
}

ENTRY(cuGraphExecUpdate, 10020, HEALTHY, (CUgraphExec, handle), (CUgraph, graph_handle),
      (CUgraphNode *, failed), (CUgraphExecUpdateResult *, outcome))
{
    struct exec *exec = handle_find(handle, HANDLE_EXEC);
    const struct graph *graph = handle_find(graph_handle, HANDLE_GRAPH);
    if (!exec || !graph || !outcome)
        return CUDA_ERROR_INVALID_VALUE;
    GIVE(failed, NULL);
    *outcome = compare(exec->graph, graph);
    if (*outcome)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    update(exec->graph, graph);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphExecUpdate_v2, 12000, HEALTHY, (CUgraphExec, exec), (CUgraph, graph),
      (CUgraphExecUpdateResultInfo *, outcome))
{
    if (!outcome)
        return CUDA_ERROR_INVALID_VALUE;
    outcome->errorFromNode = NULL;
    return cuGraphExecUpdate_body(exec, graph, &outcome->errorNode, &outcome->result);
}

/* The exec's copy of a node of the graph that it was made from. */
static struct node *find_copy(CUgraphExec handle, CUgraphNode node_handle)
{
    const struct exec *exec = handle_find(handle, HANDLE_EXEC);
    const struct node *node = handle_find(node_handle, HANDLE_NODE);
    if (!exec || !node || node->index >= exec->graph->nodes.count)
        return NULL;
    struct node *copy = exec->graph->nodes.items[node->index];
    return copy->id == node->id ? copy : NULL;
}

ENTRY(cuGraphExecKernelNodeSetParams_v2, 12000, HEALTHY, (CUgraphExec, exec), (CUgraphNode, node),
      (const CUDA_KERNEL_NODE_PARAMS *, params))
{
    return node_set_kernel(find_copy(exec, node), params);
}

ENTRY(cuGraphExecKernelNodeSetParams, 10010, HEALTHY, (CUgraphExec, exec), (CUgraphNode, node),
      (const CUDA_KERNEL_NODE_PARAMS_v1 *, params))
{
    CUDA_KERNEL_NODE_PARAMS longer = {0};
    memcpy(&longer, params, sizeof *params);
    return node_set_kernel(find_copy(exec, node), &longer);
}

ENTRY(cuGraphExecEventRecordNodeSetEvent, 11010, HEALTHY, (CUgraphExec, exec), (CUgraphNode, handle),
      (CUevent, event))
{
    struct node *node = find_copy(exec, handle);
    if (!node || !node->event)
        return CUDA_ERROR_INVALID_VALUE;
    node->event = event;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphExecMemcpyNodeSetParams, 10020, HEALTHY, (CUgraphExec, exec), (CUgraphNode, node),
      (const CUDA_MEMCPY3D *, shape), (CUcontext, context))
{
    return node_set_copy(find_copy(exec, node), shape, context);
}

ENTRY(cuGraphExecMemsetNodeSetParams, 10020, HEALTHY, (CUgraphExec, exec), (CUgraphNode, node),
      (const CUDA_MEMSET_NODE_PARAMS *, shape), (CUcontext, context))
{
    return node_set_memset(find_copy(exec, node), shape, context);
}

ENTRY(cuGraphExecNodeSetParams, 12020, HEALTHY, (CUgraphExec, exec), (CUgraphNode, handle),
      (CUgraphNodeParams *, params))
{
    struct node *node = find_copy(exec, handle);
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMSET_NODE_PARAMS shape;
    if (!params)
        return CUDA_ERROR_INVALID_VALUE;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        memcpy(&kernel, &params->kernel, sizeof kernel);
        return node_set_kernel(node, &kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return node_set_copy(node, &params->memcpy.copyParams, params->memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        memcpy(&shape, &params->memset, sizeof shape);
        return node_set_memset(node, &shape, params->memset.ctx);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

/* Queues every node behind `start`. The caller owns the result, a task that follows them all. */
static struct task *queue_graph(const struct graph *graph, struct task *start, struct context *context)
{
    struct task *end = queue_create((struct work){WORK_NOTHING, .context = context});
    struct task **tasks = entry_allocate(graph->nodes.count * sizeof *tasks);
    queue_follow(end, start);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct work work = work_duplicate(&node->work);
        work.context = work.context ? work.context : context;
        struct task *task = queue_create(work);
        queue_follow(task, start);
        for (size_t edge = 0; edge < node->after.count; edge++)
            queue_follow(task, tasks[node->after.items[edge]->index]);
        queue_submit(task);
        event_record_task(node->event, task);
        tasks[i] = node->child ? queue_graph(node->child, task, context) : task;
        if (node->child)
            queue_drop(task);
        queue_follow(end, tasks[i]);
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        queue_drop(tasks[i]);
    free(tasks);
    queue_submit(end);
    return end;
}

ENTRY_PT(cuGraphLaunch, _ptsz, 10000, HEALTHY, (CUgraphExec, handle), (CUstream, stream_handle))
{
    struct exec *exec = handle_find(handle, HANDLE_EXEC);
    struct stream *stream;
    CUresult result = exec ? stream_find_for_work(stream_handle, &stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    if (stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    stream_enqueue(stream, (struct work){WORK_NOTHING}, exec->last_launch);
    queue_drop(exec->last_launch);
    exec->last_launch = queue_graph(exec->graph, stream->last, stream->context);
    queue_assign(&stream->last, exec->last_launch);
    return CUDA_SUCCESS;
}
