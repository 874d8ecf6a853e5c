/* Asks whether a launch with edited inputs goes some way out of a buffer, and searches for the point where
 * the answer changes. A fault costs a new process, so searches come from the side that is clean. */
#pragma once

#include "tools/replay/experiment/reach.h"

struct prober {
    struct trials *trials;
    unsigned faults;
    bool failed; /* a trial told nothing, or too many faults have been spent; every answer is then false */
};

/* Where a guard stands. */
struct guard {
    int buffer; /* -1 for none: only leaving all the padding counts */
    enum side side;
    int64_t margin; /* this many bytes out are allowed */
    bool scanned;   /* look for writes in painted padding, which costs no fault */
};

bool probe_passes(struct prober *prober, struct edit edit, struct guard guard);
/* The edit that spares one element, and gives it this value. */
struct edit probe_with_value(struct edit edit, uint64_t position, int64_t value);
/* The suspect that passes the guard when it alone is spared, or -1. `guess` is tried first. */
int64_t probe_position(struct prober *prober, struct edit edit, struct guard guard, uint64_t guess);
/* For an edit that spares one element: the largest of 0, 1, 2, 4 and so on, up to `most`, that does not pass.
 * With a negative `most`, they are negative too. */
int64_t probe_doubling(struct prober *prober, struct edit edit, struct guard guard, int64_t most);
/* For such an edit: the last value that does not pass, on the way from `inside`, which does not, to
 * `outside`, which does. Both have the same sign, or `inside` is 0. `guess` is tried first. */
int64_t probe_limit(struct prober *prober, struct edit edit, struct guard guard, int64_t inside,
                    int64_t outside, int64_t guess);
