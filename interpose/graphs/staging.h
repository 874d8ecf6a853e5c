/* A graph's copy between two devices that cannot reach each other's memory. The driver stages that for its
 * own memory but not for ours, and a graph has no peer form of a copy. So it becomes one child graph, which
 * copies to pinned memory on the source's device and from there on the destination's. */
#pragma once

#include "interpose/devices/contexts.h"

/* The context of each end's device. */
struct crossing {
    struct context *to, *from;
};

/* Each gives false, with the job's graph unchanged and a notice given, if it cannot be done. */
bool staging_add(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                 const CUDA_MEMCPY3D *copy, struct crossing crossing) EXCLUDES(main_lock);
bool staging_capture(CUstream stream, const CUDA_MEMCPY3D *copy, struct crossing crossing)
    EXCLUDES(main_lock);

/* Whether the node may be one that the job takes for a copy. */
bool staging_may_have_made(CUgraphNode node) EXCLUDES(main_lock);
/* Tells the user that a failure here is our doing. */
void staging_give_notice(void) EXCLUDES(main_lock);
