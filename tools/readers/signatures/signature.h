/* What a kernel's signature says of its pointers. It passes as text, because a journal's trailer keeps it:
 * one line for each, "ARGUMENT OFFSET r|w DTYPE NAME", where a dash stands for what is not known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/text/arena.h"

struct signature_pointer {
    uint32_t argument, offset; /* the offset is that inside a struct */
    bool read_only;            /* the kernel does not write through it */
    const char *dtype, *name;  /* either may be NULL */
};

/* Returns `text`, which may be NULL, with one more line. */
const char *signature_add(struct arena *arena, const char *text, struct signature_pointer pointer);
/* Fills in what `pointer` still lacks, from the line with its argument and offset. `text` may be NULL. */
void signature_complete(struct arena *arena, const char *text, struct signature_pointer *pointer);
