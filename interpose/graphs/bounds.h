/* The buffers of private pools that a node was given. Their slots go on to hold other buffers, so only the
 * node can say later which it meant. */
#pragma once

#include "interpose/heap/heap.h"

struct bounds {
    struct journal_buffer *buffers; /* none has died, since the node may use them for ever */
    size_t count;
};

/* The buffers that the pointers name: those among `earlier`, or else those in the heap now. It retains their
 * sites. */
struct bounds bounds_of(const struct pointer_arguments *pointers, const struct bounds *earlier)
    REQUIRES(main_lock);
void bounds_release(struct bounds *bounds) REQUIRES(main_lock);
/* The one that holds the address, or ends at it; NULL if none does. */
const struct journal_buffer *bounds_find(const struct bounds *bounds, uint64_t address);
