#pragma once

#include "interpose/base/lock.h"
#include "shim/driver.h"

/* After the job has tried to give a node another copy. A node's type is fixed, so none can be staged or
 * unstaged then; the user is told if that is why it failed. NULL is the current context. Returns `result`. */
CUresult copy_nodes_changed(CUresult result, CUgraphNode node, const CUDA_MEMCPY3D *copy, CUcontext context)
    EXCLUDES(main_lock);
/* True if the node is such a copy, and has been added in two halves. */
bool copy_nodes_staged(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                       const CUgraphNodeParams *params) EXCLUDES(main_lock);
