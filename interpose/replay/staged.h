/* Saved inputs of a graph's node. Earlier nodes make them and later ones overwrite them, so the graph itself
 * gets nodes that copy them to pinned memory, which stays readable after a fault. That memory is never given
 * back. */
#pragma once

#include "interpose/heap/heap.h"
#include "interpose/replay/inputs.h"

struct staged_inputs;

/* Adds the copies to the stream's capture, before the kernel. */
void staged_capture(const struct inputs_request *request, const struct pointer_arguments *pointers)
    EXCLUDES(main_lock);
/* Those of the newest captured kernel that is like this node, or NULL. */
const struct staged_inputs *staged_find(const struct journal_launch *node, const void *bytes)
    EXCLUDES(main_lock);
/* Whether one of those copies goes to the address. */
bool staged_holds(uint64_t address) EXCLUDES(main_lock);
/* Waits for the graph's launch, and writes the file of its node with this number. */
void staged_save(const struct staged_inputs *staged, const struct inputs_request *launch, uint64_t node)
    EXCLUDES(main_lock);
