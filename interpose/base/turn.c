#include "interpose/base/turn.h"

#include <stdatomic.h>

#include "interpose/base/check.h"
#include "interpose/base/time.h"

static _Thread_local char this_thread;

static bool try_to_begin(struct turn *turn)
{
    return atomic_compare_exchange_strong(&turn->thread, &(const void *){NULL}, &this_thread);
}

bool turn_begin(struct turn *turn, uint64_t nanoseconds)
{
    if (try_to_begin(turn))
        return true;
    for (struct deadline deadline = time_deadline(nanoseconds);
         turn->thread != &this_thread && time_pause(&deadline);)
        if (try_to_begin(turn))
            return true;
    return false;
}

void turn_end(struct turn *turn)
{
    ASSERT(turn->thread == &this_thread);
    turn->thread = NULL;
}
