/* Where each node of a graph was captured or added. */
#pragma once

#include "interpose/base/lock.h"
#include "shim/driver.h"

void origins_add(CUgraph graph, CUgraphNode node, uint32_t site) EXCLUDES(main_lock);
/* The node that the capturing stream has just gained. */
void origins_add_captured(CUstream stream, uint32_t site) EXCLUDES(main_lock);
/* 0 if not known. */
uint32_t origins_find(CUgraphNode node) EXCLUDES(main_lock);
void origins_forget(CUgraph graph) EXCLUDES(main_lock);
