#include "interpose/graphs/nodes.h"

#include <stdlib.h>
#include <string.h>

#include "interpose/base/lock.h"
#include "interpose/graphs/origins.h"
#include "interpose/graphs/suspects.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/arguments.h"
#include "interpose/launches/attributes.h"
#include "interpose/redzones/scanner.h"
#include "interpose/replay/staged.h"
#include "interpose/timeline/events.h"

enum {
    DEEPEST_CHILD = 16
};

static struct node with_bytes(struct node node, const void *bytes, uint32_t size)
{
    node.bytes = size ? malloc(size) : NULL;
    if (node.bytes) {
        memcpy(node.bytes, bytes, size);
        node.record.size = size;
    }
    node.record.flags = LAUNCH_NODE;
    return node;
}

struct node nodes_kernel(const CUDA_KERNEL_NODE_PARAMS *params, uint32_t site)
{
    const struct context *context = contexts_current();
    struct kernel *kernel = kernels_find(params->kern ? (CUfunction)params->kern : params->func,
                                         context ? context->device : NULL);
    struct arguments arguments;
    if (kernel && !kernel->function)
        kernel->function = params->func;
    arguments_gather(&arguments, kernel, params->kernelParams, params->extra);
    struct journal_launch record = {
        .kind = LAUNCH_KERNEL,
        .what = kernel ? kernel->id : 0,
        .site = site,
        .grid = {params->gridDimX, params->gridDimY, params->gridDimZ},
        .block = {params->blockDimX, params->blockDimY, params->blockDimZ},
        .shared = params->sharedMemBytes,
    };
    struct node node =
        with_bytes((struct node){.record = record, .kernel = kernel}, arguments.bytes, arguments.size);
    arguments_release(&arguments);
    return node;
}

static struct node transfer(struct journal_copy ranges, const char *name, uint32_t site)
{
    lock_take(&main_lock);
    struct journal_launch record = {.kind = LAUNCH_COPY, .what = journal_string(name), .site = site};
    lock_drop(&main_lock);
    return with_bytes((struct node){.record = record}, &ranges, sizeof ranges);
}

struct node nodes_copy(const CUDA_MEMCPY3D *copy, uint32_t site)
{
    return transfer(arguments_of_copy(copy), "a graph's copy", site);
}

struct node nodes_memset(const CUDA_MEMSET_NODE_PARAMS *memset, uint32_t site)
{
    return transfer(arguments_of_memset(memset), "a graph's memset", site);
}

static void append(struct nodes *nodes, struct node node)
{
    bool full = (nodes->count & (nodes->count - 1)) == 0;
    struct node *items =
        full ? realloc(nodes->items, (nodes->count ? 2 * nodes->count : 1) * sizeof node) : nodes->items;
    if (!items) {
        free(node.bytes);
        return;
    }
    nodes->items = items;
    items[nodes->count++] = node;
}

static bool read_work(CUgraphNode handle, CUgraphNodeType type, uint32_t site, struct node *node)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS memset;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        (driver.cuGraphKernelNodeGetParams_v2(handle, &kernel) == CUDA_SUCCESS ||
         driver.cuGraphKernelNodeGetParams(handle, (CUDA_KERNEL_NODE_PARAMS_v1 *)&kernel) == CUDA_SUCCESS) &&
        !scanner_is_kernel(kernel.func))
        *node = nodes_kernel(&kernel, site);
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
             driver.cuGraphMemcpyNodeGetParams(handle, &copy) == CUDA_SUCCESS &&
             !staged_holds(arguments_of_copy(&copy).to))
        *node = nodes_copy(&copy, site);
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
             driver.cuGraphMemsetNodeGetParams(handle, &memset) == CUDA_SUCCESS)
        *node = nodes_memset(&memset, site);
    else
        return false;
    node->handle = handle;
    node->tag = suspects_tag(handle);
    node->inputs = staged_find(&node->record, node->bytes);
    node->record.flags |= type == CU_GRAPH_NODE_TYPE_KERNEL ? attributes_node_flags(handle) : 0;
    return true;
}

static void read_graph(struct nodes *nodes, CUgraph graph, uint32_t site, int depth);

static void read_node(struct nodes *nodes, CUgraphNode handle, uint32_t site, int depth)
{
    CUgraphNodeType type;
    CUgraph child;
    CUevent event;
    struct node node;
    if (driver.cuGraphNodeGetType(handle, &type) != CUDA_SUCCESS)
        return;
    nodes->has_host_work |= type == CU_GRAPH_NODE_TYPE_HOST || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
                            type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT ||
                            type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    if (read_work(handle, type, site, &node))
        append(nodes, node);
    else if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD &&
             driver.cuGraphEventRecordNodeGetEvent(handle, &event) == CUDA_SUCCESS)
        events_distrust(event);
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
             driver.cuGraphChildGraphNodeGetGraph(handle, &child) == CUDA_SUCCESS)
        read_graph(nodes, child, site, depth + 1);
    for (size_t i = 0; type == CU_GRAPH_NODE_TYPE_CONDITIONAL && (child = origins_body(handle, i)); i++)
        read_graph(nodes, child, site, depth + 1);
}

static void read_graph(struct nodes *nodes, CUgraph graph, uint32_t site, int depth)
{
    size_t count = 0;
    CUgraphNode *handles =
        depth <= DEEPEST_CHILD && driver.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS && count
            ? calloc(count, sizeof *handles)
            : NULL;
    if (!handles || driver.cuGraphGetNodes(graph, handles, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t origin = origins_site(handles[i]);
        read_node(nodes, handles[i], origin ? origin : site, depth);
    }
    free(handles);
}

struct nodes nodes_read(CUgraph graph, uint32_t site)
{
    struct nodes nodes = {0};
    read_graph(&nodes, graph, site, 0);
    return nodes;
}
