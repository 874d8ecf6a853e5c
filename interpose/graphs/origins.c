#include "interpose/graphs/origins.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/graphs/references.h"
#include "interpose/shared/hash.h"
#include "interpose/stacks/sites.h"

static struct origin {
    CUgraphNode key;
    uint32_t site;
    struct bounds bounds;
    struct references references;
    CUgraph *bodies;
    size_t body_count;
    struct origin *next; /* of the same graph */
    UT_hash_handle hh;
} * origins GUARDED_BY(main_lock);

static const struct bounds unknown;

static struct graph {
    CUgraph key;
    struct origin *origins;
    UT_hash_handle hh;
} * graphs GUARDED_BY(main_lock);

static void forget(CUgraph handle) REQUIRES(main_lock);

static void clear(struct origin *origin) REQUIRES(main_lock)
{
    sites_release(origin->site);
    origin->site = 0;
    bounds_release(&origin->bounds);
    references_drop(&origin->references);
    CUgraph *bodies = origin->bodies;
    size_t count = origin->body_count;
    origin->bodies = NULL;
    origin->body_count = 0;
    for (size_t i = 0; i < count; i++)
        forget(bodies[i]);
    free(bodies);
}

static void forget(CUgraph handle) REQUIRES(main_lock)
{
    struct graph *graph;
    TABLE_FIND(graphs, &handle, graph);
    if (!graph)
        return;
    HASH_DEL(graphs, graph);
    for (struct origin *origin; origins && (origin = graph->origins); free(origin)) {
        graph->origins = origin->next;
        HASH_DEL(origins, origin);
        clear(origin);
    }
    free(graph);
}

void origins_add(CUgraph handle, CUgraphNode node, uint32_t site, const struct pointer_arguments *pointers)
{
    struct graph *graph;
    struct origin *origin;
    lock_take(&main_lock);
    TABLE_FIND(origins, &node, origin);
    if (origin) /* the driver has used a destroyed node's handle again */
        clear(origin);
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
        sites_retain(origin->site = site);
    if (origin && pointers) {
        origin->bounds = bounds_of(pointers, &unknown);
        origin->references = references_add(pointers);
    }
    lock_drop(&main_lock);
}

CUgraphNode origins_add_captured(CUstream stream, uint32_t site, const struct pointer_arguments *pointers)
{
    CUstreamCaptureStatus status;
    CUgraph graph;
    const CUgraphNode *last;
    size_t count = 0;
    if (driver.cuStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, &last, &count) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 1)
        return NULL;
    origins_add(graph, *last, site, pointers);
    return *last;
}

void origins_add_conditional(CUgraph graph, CUgraphNode node, uint32_t site,
                             const CUDA_CONDITIONAL_NODE_PARAMS *params)
{
    struct origin *origin;
    origins_add(graph, node, site, NULL);
    lock_take(&main_lock);
    TABLE_FIND(origins, &node, origin);
    if (origin && (origin->bodies = calloc(params->size, sizeof(CUgraph)))) {
        memcpy(origin->bodies, params->phGraph_out, params->size * sizeof(CUgraph));
        origin->body_count = params->size;
    }
    lock_drop(&main_lock);
}

CUgraph origins_body(CUgraphNode node, size_t index)
{
    const struct origin *origin;
    lock_take(&main_lock);
    TABLE_FIND(origins, &node, origin);
    CUgraph body = origin && index < origin->body_count ? origin->bodies[index] : NULL;
    lock_drop(&main_lock);
    return body;
}

uint32_t origins_site(CUgraphNode node)
{
    const struct origin *origin;
    lock_take(&main_lock);
    TABLE_FIND(origins, &node, origin);
    uint32_t site = origin ? origin->site : 0;
    lock_drop(&main_lock);
    return site;
}

const struct bounds *origins_hand_over(CUgraphNode node)
{
    struct origin *origin;
    TABLE_FIND(origins, &node, origin);
    if (origin)
        references_drop(&origin->references);
    return origin ? &origin->bounds : &unknown;
}

void origins_forget(CUgraph handle)
{
    lock_take(&main_lock);
    forget(handle);
    lock_drop(&main_lock);
}
