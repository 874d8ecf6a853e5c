/* Executable graphs, and the buffers that they keep naming. A node that we miss costs a trap that is not set,
 * and one that is out of date a trap that never springs; neither harms the job. */
#pragma once

#include "interpose/graphs/nodes.h"
#include "interpose/timeline/streams.h"

/* After it was made from `graph`, or updated to it. */
void graphs_set(CUgraphExec handle, CUgraph graph, uint32_t site);
/* Takes over `node`. */
void graphs_set_node(CUgraphExec handle, CUgraphNode node_handle, struct node node);
void graphs_destroy(CUgraphExec handle);

/* Locked. 0 if it is not known. */
uint32_t graphs_id(CUgraphExec handle);
void graphs_launched(CUgraphExec handle, struct fence fence, uint64_t number);
/* In stream order, after that launch. */
void graphs_scan(CUgraphExec handle, struct stream *stream);

/* Locked. Keeps every node of this graph as part of the evidence. */
void graphs_keep_nodes(struct journal_evidence *evidence, uint32_t id);
/* Locked. Keeps the nodes that name the buffer, each after the last launch of its graph, if that is `since`
 * or later. */
void graphs_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                            uint64_t since);
