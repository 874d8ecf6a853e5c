/* Work on other streams that was given a faulting kernel's buffers, with nothing to order the two. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

enum race_weight {
    RACE_UNLIKELY, /* a note on the fault */
    RACE_POSSIBLE, /* a warning after it */
    RACE_LIKELY    /* an error before it: this explains the fault better than a mistake in the kernel does */
};

struct race {
    struct journal_buffer buffer; /* its id is 0 if there is no race */
    const struct work *work;      /* the kernel that faulted, or may have */
    work_list others;             /* newest first */
    enum race_weight weight;
};

/* For a fault that has been attributed. */
struct race races_find(const struct fault *fault, const work_list *candidates);
/* Adds its finding, once that of the fault is complete. */
void races_describe(const struct fault *fault, const struct race *race);
