/* A node follows only nodes that were added before it, so the order of adding is an order of running. */
#pragma once

#include "tests/sim/work.h"

struct nodes {
    struct node **items;
    size_t count;
};

struct node {
    struct handle handle;
    struct graph *graph;
    size_t index;
    uint64_t id; /* shared with its clones */
    struct nodes after;
    struct work work;
    struct graph *child;
    bool conditional;  /* `child` is its body, which always runs */
    CUevent event;     /* that it records */
    void **parameters; /* pointers into a kernel's parameter bytes, once asked for */
    bool marked;
};

struct graph {
    struct handle handle;
    struct nodes nodes;
    size_t capacity;
    bool capturing;
};

struct graph *graph_create(void);
struct graph *graph_clone(const struct graph *graph);
void graph_destroy(struct graph *graph);
/* NULL unless the handle is a graph and these are nodes of it. */
struct graph *graph_find_with(CUgraph handle, const struct nodes *nodes);
struct node *graph_add(struct graph *graph, struct work work, const struct nodes *after);
/* Leaves `marked` set on these nodes and all that they follow, and on no others. */
void graph_mark_ancestors(struct graph *graph, const struct nodes *nodes);
/* Adds those that the set lacks. */
void graph_merge_nodes(struct nodes *set, const struct nodes *more);
void graph_clear_nodes(struct nodes *set);

CUgraphNodeType node_type(const struct node *node);
void node_set_work(struct node *node, struct work work);
/* These check the parameters and replace the work of a node of that type. `node` may be NULL. */
CUresult node_set_kernel(struct node *node, const CUDA_KERNEL_NODE_PARAMS *params);
CUresult node_set_copy(struct node *node, const CUDA_MEMCPY3D *shape, CUcontext context);
CUresult node_set_memset(struct node *node, const CUDA_MEMSET_NODE_PARAMS *shape, CUcontext context);
