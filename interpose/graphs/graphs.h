/* Executable graphs, and the buffers that they keep referring to. A node that we miss costs a quarantine that
 * is not made, and one that is out of date a needless one; neither harms the job. */
#pragma once

#include "interpose/graphs/nodes.h"
#include "interpose/replay/inputs.h"
#include "interpose/timeline/streams.h"

/* The executable graph has been made from `graph`, or updated to it. */
void graphs_set(CUgraphExec handle, CUgraph graph, uint32_t site) EXCLUDES(main_lock);
/* One node's parameters have changed. This takes over the memory of `node`. */
void graphs_set_node(CUgraphExec handle, CUgraphNode node_handle, struct node node) EXCLUDES(main_lock);
/* A child graph's parameters have changed to those of `child`, whose nodes we cannot pair with the old. */
void graphs_set_child(CUgraph child) EXCLUDES(main_lock);
void graphs_destroy(CUgraphExec handle) EXCLUDES(main_lock);

/* The number that reports give the graph; 0 if it is not known. */
uint32_t graphs_id(CUgraphExec handle) REQUIRES(main_lock);
/* Those of the graph with that number, if it is still on record; else NULL. */
const struct nodes *graphs_nodes(uint32_t id) REQUIRES(main_lock);
void graphs_launched(CUgraphExec handle, struct fence fence, uint64_t number) REQUIRES(main_lock);
/* Scans the redzones of the graph's buffers, in stream order after that launch. */
void graphs_scan(CUgraphExec handle, struct stream *stream) EXCLUDES(main_lock);
/* If the graph copies the inputs of any nodes, waits for that launch and saves them. */
void graphs_save_inputs(const struct inputs_request *launch) EXCLUDES(main_lock);
