#include "interpose/graphs/origins.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/shared/hash.h"

static struct origin {
    CUgraphNode key;
    uint32_t site;
    struct origin *next; /* of the same graph */
    UT_hash_handle hh;
} * origins;

static struct graph {
    CUgraph key;
    struct origin *origins;
    UT_hash_handle hh;
} * graphs;

void origins_add(CUgraph handle, CUgraphNode node, uint32_t site)
{
    struct graph *graph;
    struct origin *origin;
    lock_take();
    TABLE_FIND(graphs, &handle, graph);
    if (!graph && (graph = calloc(1, sizeof *graph))) {
        graph->key = handle;
        TABLE_ADD(graphs, graph);
    }
    TABLE_FIND(origins, &node, origin);
    if (!origin && graph && (origin = calloc(1, sizeof *origin))) {
        origin->key = node;
        TABLE_ADD(origins, origin);
        if (TABLE_HOLDS(origin))
            LL_PREPEND(graph->origins, origin);
    }
    if (origin)
        origin->site = site;
    lock_drop();
}

void origins_add_captured(CUstream stream, uint32_t site)
{
    CUstreamCaptureStatus status;
    CUgraph graph;
    const CUgraphNode *last;
    size_t count = 0;
    if (driver.cuStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, &last, &count) == CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1)
        origins_add(graph, *last, site);
}

uint32_t origins_find(CUgraphNode node)
{
    struct origin *origin;
    lock_take();
    TABLE_FIND(origins, &node, origin);
    uint32_t site = origin ? origin->site : 0;
    lock_drop();
    return site;
}

void origins_forget(CUgraph handle)
{
    struct graph *graph;
    lock_take();
    TABLE_FIND(graphs, &handle, graph);
    for (struct origin *origin; graph && origins && (origin = graph->origins); free(origin)) {
        graph->origins = origin->next;
        HASH_DEL(origins, origin);
    }
    if (graph)
        HASH_DEL(graphs, graph);
    lock_drop();
    free(graph);
}
