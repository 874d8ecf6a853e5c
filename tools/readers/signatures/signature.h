/* What a kernel's signature says of its pointers. It passes as text, because a journal's trailer keeps it:
 * one line for each, "ARGUMENT OFFSET USE DTYPE NAME", where a dash stands for what is not known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/text/arena.h"

enum signature_use {
    SIGNATURE_ANY_USE = 0,
    SIGNATURE_ONLY_READS = 'r',
    SIGNATURE_ONLY_WRITES = 'w'
};

struct signature_pointer {
    uint32_t argument, offset; /* the offset is that inside a struct */
    enum signature_use use;
    const char *dtype, *name; /* either may be NULL */
};

/* Returns `text`, which may be NULL, with one more line. */
const char *signature_add(struct arena *arena, const char *text, struct signature_pointer pointer);
/* Fills in the rest of `pointer` from the line with its argument and offset. False if the signature lists
 * other pointers of that argument, and not this one. `text` may be NULL. */
bool signature_complete(struct arena *arena, const char *text, struct signature_pointer *pointer);
