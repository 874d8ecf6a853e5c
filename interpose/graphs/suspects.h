/* What graphs add to a piece of evidence: the nodes that may have caused it, and the buffers that they meant.
 */
#pragma once

#include "interpose/heap/heap.h"

/* Keeps a launch. A graph's brings all its nodes. */
void suspects_keep_launch(struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock);
/* Keeps the nodes that refer to the buffer, each after the last launch of its graph, if that is `since` or
 * later. */
void suspects_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                              uint64_t since) REQUIRES(main_lock);

/* A scan that was captured behind a node has this tag, which no launch's number can be. */
uint64_t suspects_tag(CUgraphNode node);
/* Keeps the node behind which such a scan found damage beside this buffer. False if it is not known. */
bool suspects_keep_tagged(struct journal_evidence *evidence, uint64_t tag, uint64_t buffer)
    REQUIRES(main_lock);

/* These search the buffers of private pools that launched graphs were given, and give NULL if there is none:
 * for the one with this id, and for the one in this extent that is nearest to the address. */
const struct journal_buffer *suspects_buffer_by_id(uint64_t id) REQUIRES(main_lock);
const struct journal_buffer *suspects_buffer_near(const struct journal_buffer *extent, uint64_t address)
    REQUIRES(main_lock);
