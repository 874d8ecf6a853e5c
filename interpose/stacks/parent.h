/* A Python stack for a thread that has none, as autograd's have not. */
#pragma once

#include "interpose/stacks/tree.h"

/* A Python thread has just called the driver from this stack. */
void parent_offer(uintptr_t thread, const struct stack *stack);
/* That of the thread which waits in backward(), else the last one offered; sets *origin to say which. */
const struct stack *parent_stack(uint32_t *origin);
