/* Whether an address far from a buffer is where a 32-bit index into it would wrap to. */
#pragma once

#include <stdint.h>

#include "tools/text/arena.h"

/* The address is off by 2^power elements of `element` bytes; both are 0 when nothing fits. */
struct wrapped_index {
    unsigned element, power;
};

/* The access is somewhere in the `length` bytes at `address`; the buffer has `size` bytes at `start`. */
struct wrapped_index wrapped_index_fit(uint64_t address, uint64_t length, uint64_t start, uint64_t size);
const char *wrapped_index_sentence(struct arena *arena, struct wrapped_index wrap);
