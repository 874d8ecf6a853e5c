/* A turn is for slow work that one thread at a time should do, such as printing a report. Unlike a lock's,
 * the wait for it has a deadline, so a thread that is stuck in a write cannot hold up the
 * job for ever. It may be used in a signal handler. */
#pragma once

#include <stdint.h>

#include "interpose/base/lock.h"

struct turn {
    const void *_Atomic thread; /* NULL when it is nobody's */
};

/* False if the time ran out, or if this thread has the turn already. */
bool turn_begin(struct turn *turn, uint64_t nanoseconds) BLOCKS;
void turn_end(struct turn *turn);
