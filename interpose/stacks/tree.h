/* Stacks as a tree. A node is one frame below its caller's node, so stacks that begin alike share that part,
 * in memory and in the journal. */
#pragma once

#include "interpose/stacks/frames.h"

/* A stack is known by the node of its innermost frame. NULL is the empty stack. */
struct stack;

/* The node stays until a tree_prune that it was not kept for. */
struct stack *tree_add(const struct frame_list *list) REQUIRES(main_lock);
void tree_frames(const struct stack *stack, struct frame_list *list) REQUIRES(main_lock);
/* In the journal; 0 if there was no room. */
uint32_t tree_id(const struct stack *stack) REQUIRES(main_lock);
/* How many more nodes the journal can take. */
size_t tree_room(void) REQUIRES(main_lock);

void tree_keep(struct stack *stack) REQUIRES(main_lock);
/* Frees every node that has not been kept since the last call. */
void tree_prune(void) REQUIRES(main_lock);
