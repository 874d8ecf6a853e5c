/* Arithmetic on sizes. */
#pragma once

#include <stdint.h>

/* The unit is a power of two. */
static inline uint64_t round_up(uint64_t number, uint64_t unit)
{
    return (number + unit - 1) & ~(unit - 1);
}

/* The largest that is no more than the number, which is not 0. */
static inline uint64_t power_of_two_in(uint64_t number)
{
    return UINT64_C(1) << (63 - __builtin_clzll(number));
}

static inline uint64_t at_most(uint64_t number, uint64_t most)
{
    return number < most ? number : most;
}

static inline uint64_t at_least(uint64_t number, uint64_t least)
{
    return number > least ? number : least;
}

/* A subtraction that stops at zero. */
static inline uint64_t less(uint64_t number, uint64_t part)
{
    return number > part ? number - part : 0;
}
