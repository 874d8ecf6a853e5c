/* The kernels, copies and memsets of a graph, as read from the driver. */
#pragma once

#include "interpose/graphs/bounds.h"
#include "interpose/graphs/references.h"
#include "interpose/modules/kernels.h"

struct node {
    CUgraphNode handle;
    struct journal_launch record; /* its site is where it was captured */
    const struct kernel *kernel;
    void *bytes;
    struct references references;
    struct bounds bounds;
    const struct staged_inputs *inputs; /* where the graph copies them before it runs, or NULL */
    uint64_t tag;                       /* of any scan that was captured behind it */
};

struct nodes {
    struct node *items;
    size_t count;
    bool has_host_work; /* as for order_add_host_work */
};

/* Reads the nodes of the graph, its child graphs and its conditional bodies, and distrusts the events that
 * they record. `site` serves for nodes of unknown origin. */
struct nodes nodes_read(CUgraph graph, uint32_t site) EXCLUDES(main_lock);
struct node nodes_kernel(const CUDA_KERNEL_NODE_PARAMS *params, uint32_t site) EXCLUDES(main_lock);
struct node nodes_copy(const CUDA_MEMCPY3D *copy, uint32_t site) EXCLUDES(main_lock);
struct node nodes_memset(const CUDA_MEMSET_NODE_PARAMS *memset, uint32_t site) EXCLUDES(main_lock);
