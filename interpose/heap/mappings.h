/* Device memory for slots. */
#pragma once

#include "interpose/heap/types.h"

/* A reserved slot: a vacant cell, or new memory. Call it inside a scope of `context`. */
CUresult mappings_new_slot(struct heap *heap, const struct geometry *geometry, struct context *context,
                           struct slot **slot) EXCLUDES(main_lock);
/* The same, but NULL if it would need new memory. */
struct slot *mappings_take_cell(struct heap *heap, const struct geometry *geometry) REQUIRES(main_lock);
/* Whether there is such a cell. */
bool mappings_have_cell(struct heap *heap, const struct geometry *geometry) REQUIRES(main_lock);

/* Adds the slot's mapping to the list `emptied` if no other slot is left in it. */
void mappings_destroy_slot(struct slot *slot, struct mapping **emptied) REQUIRES(main_lock);
/* Takes such a list. It blocks only for cuMemAlloc memory. */
void mappings_destroy(struct heap *heap, struct mapping *emptied) EXCLUDES(main_lock);
/* Gives back the memory of a guarded slot, and keeps its addresses. The caller has made the slot busy. */
void mappings_unmap(struct heap *heap, struct mapping *mapping) EXCLUDES(main_lock);
/* Gives an unmapped slot new memory, and caches it, if the device has any. Call it inside a context scope. */
void mappings_remap(struct slot *slot) REQUIRES(unmap_lock) EXCLUDES(main_lock);
