/* Where each node of a graph was captured or added, and what it was given then. */
#pragma once

#include "interpose/graphs/bounds.h"
#include "shim/driver.h"

/* This takes over the bounds. */
void origins_add(CUgraph graph, CUgraphNode node, uint32_t site, struct bounds bounds) EXCLUDES(main_lock);
/* For the node that the capturing stream has just gained, which it returns; NULL if that is not known. */
CUgraphNode origins_add_captured(CUstream stream, uint32_t site, const struct pointer_arguments *pointers)
    EXCLUDES(main_lock);
/* 0 if not known. */
uint32_t origins_site(CUgraphNode node) EXCLUDES(main_lock);
/* Empty if not known. */
const struct bounds *origins_bounds(CUgraphNode node) REQUIRES(main_lock);
void origins_forget(CUgraph graph) EXCLUDES(main_lock);
