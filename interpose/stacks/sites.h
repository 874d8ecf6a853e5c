/* A site is one way for the job to reach a call: its Python and native stacks together. Sites are never
 * freed. */
#pragma once

#include "interpose/stacks/tree.h"

struct site {
    uint64_t key;
    uint32_t id;
    uint32_t name;  /* string: its place, for suppressions */
    unsigned marks; /* STACK_IN_* */
    const struct stack *python;
    uint64_t unwound; /* Locked */

    /* From the suppression file. */
    bool padded, never_quarantined;
    uint64_t padding;

    /* The heap's counts for buffers allocated here. Locked. */
    uint64_t guarded, quarantined, uncertain_quarantines;
    UT_hash_handle hh;
};

/* Reads the suppression file. Call once, after journal_open. */
void sites_start(void);
/* Where this thread is now; never NULL. */
struct site *sites_here(void);
