#include "interpose/heap/flips.h"

#include "interpose/base/numbers.h"

enum {
    FIRST_FLIP = 2,
    FIRST_WITHOUT_FREES = 7, /* a few buffers from one line are more likely a list than a loop */
    WAIT_FOR_A_REPEAT = 24,  /* a new size is the likeliest to overrun its end, so it is seldom flipped */
    LEAST_GAP = 4,
    WIDEST_GAP = 1021 /* a prime, so that each of a loop's layers has its turn */
};

bool flips_is_due(const struct heap *heap, const struct heap_request *request)
{
    const struct site *site = request->site;
    if (LIKELY(site->allocated < site->next_flip) || !heap->config.flips || request->is_private)
        return false;
    return site->allocated >= (site->freed || site->quarantined ? FIRST_FLIP : FIRST_WITHOUT_FREES) &&
           (request->size == site->last_size || site->allocated >= site->next_flip + WAIT_FOR_A_REPEAT);
}

bool flips_take(const struct heap *heap, const struct heap_request *request)
{
    struct site *site = request->site;
    if (!flips_is_due(heap, request))
        return false;
    site->next_flip = site->allocated + at_most(site->allocated / 2 + LEAST_GAP, WIDEST_GAP);
    return true;
}
