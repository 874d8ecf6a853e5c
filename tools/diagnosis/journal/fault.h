/* A sticky error while it is being diagnosed. */
#pragma once

#include "tools/diagnosis/journal/assertion.h"
#include "tools/diagnosis/journal/snapshot.h"

struct fault {
    struct diagnosis_context *diagnosis;
    const struct journal_evidence *evidence;
    struct finding *finding;
    const struct work *work;       /* the likeliest; NULL if none is known */
    struct heap_snapshot snapshot; /* of the heap, at that launch */
    struct link link;              /* from the faulting address to the likeliest buffer */
    struct assertion assertion;
    bool is_named; /* no other kernel fits as well, or it is the first in its stream that was given the buffer
                    */
    bool raced;    /* unordered work is the likelier cause */
    bool in_doubt; /* it may lie in a launch that is no longer on record */
};
