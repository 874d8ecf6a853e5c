/* The redzones of one buffer: stretches of device memory that are painted with a pattern, and later scanned
 * for bytes that have changed. The buffer's owner embeds this and says where the zones are. */
#pragma once

#include "interpose/timeline/uses.h"

enum {
    PAINT_MOST_ZONES = 2
};

struct paint {
    /* What each launch touches comes first, to share cache lines. */
    bool present;  /* the zones hold the pattern, or will once `last` has passed */
    bool busy;     /* a batch with these zones is being submitted, so `last` is not known yet */
    bool exposed;  /* work was given the buffer since its last scan */
    bool promoted; /* it has moved to the front of its scan queue since its last turn */
    uint32_t zone_count;
    struct uses uses;
    struct paint *prev, *next; /* in its scan queue */

    const struct device *device;
    struct zone {
        uint64_t address, length;
    } zones[PAINT_MOST_ZONES];
    uint64_t buffer;      /* the id that any damage is reported with */
    uint64_t clean_since; /* launches before this one did no damage */
    struct fence last;    /* our newest paint or scan of it */
};
