/* The arguments of a faulting launch, where the address points at none of their buffers. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

struct unknown_pointer {
    int argument; /* -1 if there is none */
    uint64_t value;
    size_t matches; /* how many pointer-sized arguments and words of small arrays fit */
};

/* Finds the parameter word that points into no known buffer and lies nearest below the page, within `reach`.
 * `null` chooses between words that are zero and words that are not. */
struct unknown_pointer arguments_unknown_pointer(const struct fault *fault, uint64_t page, uint64_t reach,
                                                 bool null);
/* Returns a buffer that is freed or on another device and is passed as a pointer argument, not inside a large
 * struct; or NULL. */
const struct journal_buffer *arguments_unreachable(const struct fault *fault);
/* Lists the work's buffers as candidates, the likeliest first. With `from_forward_only`, buffers that a
 * backward pass allocated are left out. */
void arguments_list(struct fault *fault, bool from_forward_only);
