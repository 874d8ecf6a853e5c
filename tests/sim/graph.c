#include "tests/sim/graph.h"

void graph_merge_nodes(struct nodes *set, const struct nodes *more)
{
    struct nodes merged = {entry_allocate((set->count + more->count) * sizeof *set->items), 0};
    for (size_t i = 0; i < set->count + more->count; i++) {
        struct node *node = i < set->count ? set->items[i] : more->items[i - set->count];
        size_t at = 0;
        while (at < merged.count && merged.items[at] != node)
            at++;
        if (at == merged.count)
            merged.items[merged.count++] = node;
    }
    free(set->items);
    *set = merged;
}

void graph_clear_nodes(struct nodes *set)
{
    free(set->items);
    *set = (struct nodes){0};
}

struct graph *graph_create(void)
{
    return handle_create(HANDLE_GRAPH, sizeof(struct graph));
}

struct node *graph_add(struct graph *graph, struct work work, const struct nodes *after)
{
    static uint64_t added;
    if (graph->nodes.count == graph->capacity) {
        graph->capacity = 2 * graph->capacity + 8;
        struct node **items = entry_allocate(graph->capacity * sizeof *items);
        for (size_t i = 0; i < graph->nodes.count; i++)
            items[i] = graph->nodes.items[i];
        free(graph->nodes.items);
        graph->nodes.items = items;
    }
    struct node *node = handle_create(HANDLE_NODE, sizeof *node);
    *node = (struct node){node->handle, graph, graph->nodes.count, ++added, .work = work};
    graph_merge_nodes(&node->after, after);
    return graph->nodes.items[graph->nodes.count++] = node;
}

struct graph *graph_clone(const struct graph *graph)
{
    struct graph *clone = graph_create();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct node *copy = graph_add(clone, work_duplicate(&node->work), &node->after);
        copy->id = node->id;
        copy->conditional = node->conditional;
        copy->event = node->event;
        copy->child = node->child ? graph_clone(node->child) : NULL;
        for (size_t edge = 0; edge < copy->after.count; edge++)
            copy->after.items[edge] = clone->nodes.items[copy->after.items[edge]->index];
    }
    return clone;
}

void graph_destroy(struct graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct node *node = graph->nodes.items[i];
        if (node->child)
            graph_destroy(node->child);
        node_set_work(node, (struct work){WORK_NOTHING});
        graph_clear_nodes(&node->after);
        handle_destroy(node);
    }
    graph_clear_nodes(&graph->nodes);
    handle_destroy(graph);
}

struct graph *graph_find_with(CUgraph handle, const struct nodes *nodes)
{
    struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items ? handle_find(nodes->items[i], HANDLE_NODE) : NULL;
        if (!node || node->graph != graph)
            return NULL;
    }
    return graph;
}

static void mark(const struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        nodes->items[i]->marked = true;
}

void graph_mark_ancestors(struct graph *graph, const struct nodes *nodes)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->marked = false;
    mark(nodes);
    for (size_t i = graph->nodes.count; i-- > 0;)
        if (graph->nodes.items[i]->marked)
            mark(&graph->nodes.items[i]->after);
}

ENTRY(cuGraphCreate, 10000, AFTER_INIT, (CUgraph *, made), (unsigned, flags))
{
    if (!made || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *made = (CUgraph)graph_create();
    return CUDA_SUCCESS;
}

ENTRY(cuGraphClone, 10000, AFTER_INIT, (CUgraph *, made), (CUgraph, handle))
{
    const struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!made || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    *made = (CUgraph)graph_clone(graph);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphDestroy, 10000, AFTER_INIT, (CUgraph, handle))
{
    struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!graph || graph->capturing)
        return graph ? CUDA_ERROR_ILLEGAL_STATE : CUDA_ERROR_INVALID_VALUE;
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

static CUresult list(const struct nodes *nodes, CUgraphNode *found, size_t *count)
{
    if (!nodes || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; found && i < *count; i++)
        found[i] = i < nodes->count ? (CUgraphNode)nodes->items[i] : NULL;
    if (!found || *count > nodes->count)
        *count = nodes->count;
    return CUDA_SUCCESS;
}

ENTRY(cuGraphGetNodes, 10000, AFTER_INIT, (CUgraph, handle), (CUgraphNode *, found), (size_t *, count))
{
    const struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    return list(graph ? &graph->nodes : NULL, found, count);
}

ENTRY(cuGraphNodeGetDependencies, 10000, AFTER_INIT, (CUgraphNode, handle), (CUgraphNode *, found),
      (size_t *, count))
{
    const struct node *node = handle_find(handle, HANDLE_NODE);
    return list(node ? &node->after : NULL, found, count);
}

ENTRY(cuGraphNodeGetDependencies_v2, 12030, AFTER_INIT, (CUgraphNode, node), (CUgraphNode *, found),
      (CUgraphEdgeData *, edges), (size_t *, count))
{
    if (edges && count)
        memset(edges, 0, *count * sizeof *edges);
    return cuGraphNodeGetDependencies_body(node, found, count);
}
