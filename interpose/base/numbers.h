/* Arithmetic on sizes. */
#pragma once

#include <stdint.h>

/* The unit is a power of two. */
static inline uint64_t round_up(uint64_t number, uint64_t unit)
{
    return (number + unit - 1) & ~(unit - 1);
}

static inline uint64_t at_most(uint64_t number, uint64_t most)
{
    return number < most ? number : most;
}

/* Stops at zero. */
static inline uint64_t less(uint64_t number, uint64_t part)
{
    return number > part ? number - part : 0;
}
