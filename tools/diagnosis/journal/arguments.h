/* The arguments of a faulting launch, where the address points at none of their buffers. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

struct unknown_pointer {
    int argument; /* -1 if there is none */
    uint64_t value;
    size_t matches; /* whole pointers, and words of small arrays, that would do; it may be one of them */
};

/* The word nearest below the page, within `reach`, that points into no buffer: one that is null, or one that
 * is not. */
struct unknown_pointer arguments_unknown_pointer(const struct fault *fault, uint64_t page, uint64_t reach,
                                                 bool null);
/* A buffer that a whole argument names, and that is freed or on another device; or NULL. */
const struct journal_buffer *arguments_unreachable(const struct fault *fault);
/* Lists the work's buffers as candidates, the likeliest first. */
void arguments_list(struct fault *fault, bool from_forward_only);
