/* What the rest of the heap needs of private pools. heap.h has their interface. */
#pragma once

#include "interpose/heap/types.h"

/* Takes the slot out of its private pool, if it is in one. It is then an ordinary live slot. */
void private_leave(struct slot *slot) REQUIRES(main_lock);
