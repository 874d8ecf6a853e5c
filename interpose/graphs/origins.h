/* Where each node of a graph was captured or added, and what it was given then. */
#pragma once

#include "interpose/graphs/bounds.h"
#include "shim/driver.h"

/* `pointers` may be NULL. Those buffers are referred to from now on, so that one which is freed before the
 * graph is instantiated does not go to another use. */
void origins_add(CUgraph graph, CUgraphNode node, uint32_t site, const struct pointer_arguments *pointers)
    EXCLUDES(main_lock);
/* For the node that the capturing stream has just gained, which it returns; NULL if that is not known. */
CUgraphNode origins_add_captured(CUstream stream, uint32_t site, const struct pointer_arguments *pointers)
    EXCLUDES(main_lock);
/* The driver tells the bodies of a conditional node only to the call that adds it. */
void origins_add_conditional(CUgraph graph, CUgraphNode node, uint32_t site,
                             const CUDA_CONDITIONAL_NODE_PARAMS *params) EXCLUDES(main_lock);
/* NULL after the last. */
CUgraph origins_body(CUgraphNode node, size_t index) EXCLUDES(main_lock);
/* 0 if not known. */
uint32_t origins_site(CUgraphNode node) EXCLUDES(main_lock);
/* For an executable graph's node, which takes over the references. Its bounds are empty if they are not
 * known. */
const struct bounds *origins_hand_over(CUgraphNode node) REQUIRES(main_lock);
void origins_forget(CUgraph graph) EXCLUDES(main_lock);
