/* Time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "interpose/base/lock.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Never goes back; for intervals. */
uint64_t time_steady(void);
/* Since the epoch; for the journal. */
uint64_t time_wall(void);
/* The same two clocks, cheaper to read and up to a few milliseconds behind. */
uint64_t time_steady_coarse(void);
uint64_t time_wall_coarse(void);

/* A wait with a limit, which therefore cannot deadlock: while (!done() && time_pause(&deadline)); */
struct deadline {
    uint64_t start, limit;
};
struct deadline time_deadline(uint64_t limit);
/* Spins at first and sleeps later. False once the limit has passed. */
bool time_pause(const struct deadline *deadline) BLOCKS;
