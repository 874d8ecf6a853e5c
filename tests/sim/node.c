/* Building graphs by hand, and reading their nodes. */
#include "tests/sim/code.h"
#include "tests/sim/graph.h"

CUgraphNodeType node_type(const struct node *node)
{
    static const CUgraphNodeType types[] = {
        [WORK_NOTHING] = CU_GRAPH_NODE_TYPE_EMPTY,     [WORK_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
        [WORK_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,       [WORK_MEMSET] = CU_GRAPH_NODE_TYPE_MEMSET,
        [WORK_HOST] = CU_GRAPH_NODE_TYPE_HOST,         [WORK_WRITE] = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
        [WORK_WAIT] = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, [WORK_ALLOCATE] = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
        [WORK_FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
    };
    if (node->conditional || node->event)
        return node->event ? CU_GRAPH_NODE_TYPE_EVENT_RECORD : CU_GRAPH_NODE_TYPE_CONDITIONAL;
    return node->child ? CU_GRAPH_NODE_TYPE_GRAPH : types[node->work.kind];
}

void node_set_work(struct node *node, struct work work)
{
    work_clear(&node->work);
    free(node->parameters);
    node->parameters = NULL;
    node->work = work;
}

static CUresult replace(struct node *node, struct work *work)
{
    if (!node || node->work.kind != work->kind) {
        work_clear(work);
        return CUDA_ERROR_INVALID_VALUE;
    }
    node_set_work(node, *work);
    return CUDA_SUCCESS;
}

CUresult node_set_kernel(struct node *node, const CUDA_KERNEL_NODE_PARAMS *params)
{
    struct work work;
    CUresult result = launch_prepare_node(&work, params);
    return result ? result : replace(node, &work);
}

CUresult node_set_copy(struct node *node, const CUDA_MEMCPY3D *shape, CUcontext context)
{
    struct work work;
    CUresult result = copy_prepare(&work, handle_find(context, HANDLE_CONTEXT), shape, false);
    return result ? result : replace(node, &work);
}

CUresult node_set_memset(struct node *node, const CUDA_MEMSET_NODE_PARAMS *shape, CUcontext context)
{
    struct work work;
    CUresult result = memset_prepare(&work, handle_find(context, HANDLE_CONTEXT), shape);
    return result ? result : replace(node, &work);
}

static CUresult add(CUgraphNode *made, CUgraph handle, const CUgraphNode *after, size_t count,
                    struct work work)
{
    struct nodes nodes = {(struct node **)after, count};
    struct graph *graph = graph_find_with(handle, &nodes);
    if (!made || !graph) {
        work_clear(&work);
        return CUDA_ERROR_INVALID_VALUE;
    }
    *made = (CUgraphNode)graph_add(graph, work, &nodes);
    return CUDA_SUCCESS;
}

#define ADD_ENTRY(name, version, ...)                                                                    \
    ENTRY(name, version, HEALTHY, (CUgraphNode *, made), (CUgraph, graph), (const CUgraphNode *, after), \
          (size_t, count), ##__VA_ARGS__)

ADD_ENTRY(cuGraphAddEmptyNode, 10000)
{
    return add(made, graph, after, count, (struct work){WORK_NOTHING});
}

ADD_ENTRY(cuGraphAddKernelNode_v2, 12000, (const CUDA_KERNEL_NODE_PARAMS *, params))
{
    struct work work;
    CUresult result = launch_prepare_node(&work, params);
    return result ? result : add(made, graph, after, count, work);
}

ADD_ENTRY(cuGraphAddKernelNode, 10000, (const CUDA_KERNEL_NODE_PARAMS_v1 *, params))
{
    CUDA_KERNEL_NODE_PARAMS longer = {0};
    if (params)
        memcpy(&longer, params, sizeof *params);
    return cuGraphAddKernelNode_v2_body(made, graph, after, count, &longer);
}

ADD_ENTRY(cuGraphAddMemcpyNode, 10000, (const CUDA_MEMCPY3D *, shape), (CUcontext, context))
{
    struct work work;
    CUresult result = copy_prepare(&work, handle_find(context, HANDLE_CONTEXT), shape, false);
    return result ? result : add(made, graph, after, count, work);
}

/* Only a condition that is always true is modelled. */
ENTRY(cuGraphConditionalHandleCreate, 12030, HEALTHY, (CUgraphConditionalHandle *, made),
      (IGNORED CUgraph, graph), (IGNORED CUcontext, context), (unsigned, value), (unsigned, flags))
{
    *made = 1;
    return value && flags == CU_GRAPH_COND_ASSIGN_DEFAULT ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult make_conditional(CUresult added, const CUgraphNode *made,
                                 CUDA_CONDITIONAL_NODE_PARAMS *params)
{
    if (added)
        return added;
    struct node *node = (struct node *)*made;
    node->conditional = true;
    node->child = graph_create();
    params->phGraph_out = (CUgraph *)&node->child;
    return CUDA_SUCCESS;
}

/* Only copies, and conditional nodes with one body, are modelled in this form. */
ADD_ENTRY(cuGraphAddNode, 12020, (CUgraphNodeParams *, params))
{
    if (params && params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
        params->conditional.type == CU_GRAPH_COND_TYPE_IF && params->conditional.size == 1)
        return make_conditional(add(made, graph, after, count, (struct work){WORK_NOTHING}), made,
                                &params->conditional);
    if (!params || params->type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return params ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
    return cuGraphAddMemcpyNode_body(made, graph, after, count, &params->memcpy.copyParams,
                                     params->memcpy.copyCtx);
}

ENTRY(cuGraphAddNode_v2, 12030, HEALTHY, (CUgraphNode *, made), (CUgraph, graph),
      (const CUgraphNode *, after), (IGNORED const CUgraphEdgeData *, edges), (size_t, count),
      (CUgraphNodeParams *, params))
{
    return cuGraphAddNode_body(made, graph, after, count, params);
}

ADD_ENTRY(cuGraphAddMemsetNode, 10000, (const CUDA_MEMSET_NODE_PARAMS *, shape), (CUcontext, context))
{
    struct work work;
    CUresult result = memset_prepare(&work, handle_find(context, HANDLE_CONTEXT), shape);
    return result ? result : add(made, graph, after, count, work);
}

ADD_ENTRY(cuGraphAddHostNode, 10000, (const CUDA_HOST_NODE_PARAMS *, params))
{
    if (!params || !params->fn)
        return CUDA_ERROR_INVALID_VALUE;
    return add(made, graph, after, count, (struct work){WORK_HOST, .host = *params});
}

ADD_ENTRY(cuGraphAddChildGraphNode, 10000, (CUgraph, handle))
{
    const struct graph *child = handle_find(handle, HANDLE_GRAPH);
    if (!child || handle == graph)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = add(made, graph, after, count, (struct work){WORK_NOTHING});
    if (!result)
        ((struct node *)*made)->child = graph_clone(child);
    return result;
}

ENTRY(cuGraphNodeGetType, 10000, AFTER_INIT, (CUgraphNode, handle), (CUgraphNodeType *, type))
{
    const struct node *node = handle_find(handle, HANDLE_NODE);
    if (!node || !type)
        return CUDA_ERROR_INVALID_VALUE;
    *type = node_type(node);
    return CUDA_SUCCESS;
}

static struct node *find_typed(CUgraphNode handle, CUgraphNodeType type)
{
    struct node *node = handle_find(handle, HANDLE_NODE);
    return node && node_type(node) == type ? node : NULL;
}

ENTRY(cuGraphKernelNodeGetParams_v2, 12000, AFTER_INIT, (CUgraphNode, handle),
      (CUDA_KERNEL_NODE_PARAMS *, params))
{
    struct node *node = find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL);
    if (!node || !params)
        return CUDA_ERROR_INVALID_VALUE;
    const struct launch *launch = &node->work.launch;
    if (!node->parameters)
        node->parameters = entry_allocate(launch->kernel->parameter_count * sizeof *node->parameters);
    for (size_t i = 0; i < launch->kernel->parameter_count; i++)
        node->parameters[i] = node->work.bytes + launch->kernel->parameters[i].offset;
    *params = (CUDA_KERNEL_NODE_PARAMS){launch->handle,   launch->grid[0],  launch->grid[1],
                                        launch->grid[2],  launch->block[0], launch->block[1],
                                        launch->block[2], launch->shared,   .kernelParams = node->parameters};
    return CUDA_SUCCESS;
}

ENTRY(cuGraphKernelNodeGetParams, 10000, AFTER_INIT, (CUgraphNode, node),
      (CUDA_KERNEL_NODE_PARAMS_v1 *, params))
{
    CUDA_KERNEL_NODE_PARAMS longer;
    CUresult result = params ? cuGraphKernelNodeGetParams_v2_body(node, &longer) : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        memcpy(params, &longer, sizeof *params);
    return result;
}

ENTRY(cuGraphMemcpyNodeGetParams, 10000, AFTER_INIT, (CUgraphNode, handle), (CUDA_MEMCPY3D *, shape))
{
    const struct node *node = find_typed(handle, CU_GRAPH_NODE_TYPE_MEMCPY);
    if (!node || !shape)
        return CUDA_ERROR_INVALID_VALUE;
    *shape = node->work.copy.shape;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphMemsetNodeGetParams, 10000, AFTER_INIT, (CUgraphNode, handle),
      (CUDA_MEMSET_NODE_PARAMS *, shape))
{
    const struct node *node = find_typed(handle, CU_GRAPH_NODE_TYPE_MEMSET);
    if (!node || !shape)
        return CUDA_ERROR_INVALID_VALUE;
    *shape = node->work.memset;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphChildGraphNodeGetGraph, 10000, AFTER_INIT, (CUgraphNode, handle), (CUgraph *, graph))
{
    const struct node *node = find_typed(handle, CU_GRAPH_NODE_TYPE_GRAPH);
    if (!node || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    *graph = (CUgraph)node->child;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphEventRecordNodeGetEvent, 11010, AFTER_INIT, (CUgraphNode, handle), (CUevent *, event))
{
    const struct node *node = find_typed(handle, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    if (!node || !event)
        return CUDA_ERROR_INVALID_VALUE;
    *event = node->event;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphKernelNodeSetParams_v2, 12000, HEALTHY, (CUgraphNode, node),
      (const CUDA_KERNEL_NODE_PARAMS *, params))
{
    return node_set_kernel(handle_find(node, HANDLE_NODE), params);
}

ENTRY(cuGraphMemcpyNodeSetParams, 10000, IN_CONTEXT, (CUgraphNode, node), (const CUDA_MEMCPY3D *, shape))
{
    return node_set_copy(handle_find(node, HANDLE_NODE), shape, (CUcontext)context_current());
}

ENTRY(cuGraphMemsetNodeSetParams, 10000, IN_CONTEXT, (CUgraphNode, node),
      (const CUDA_MEMSET_NODE_PARAMS *, shape))
{
    return node_set_memset(handle_find(node, HANDLE_NODE), shape, (CUcontext)context_current());
}
