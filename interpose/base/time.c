#include "interpose/base/time.h"

#include <sched.h>
#include <time.h>

#include "interpose/base/check.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t time_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t time_steady_coarse(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

uint64_t time_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t time_wall_coarse(void)
{
    return read_clock(CLOCK_REALTIME_COARSE);
}

struct deadline time_deadline(uint64_t limit)
{
    return (struct deadline){time_steady(), limit};
}

bool time_pause(const struct deadline *deadline)
{
    ASSERT_IN_TESTS(!lock_innermost_held());
    uint64_t waited = time_steady() - deadline->start;
    if (waited >= deadline->limit)
        return false;
    if (waited < 200 * MICROSECOND)
        sched_yield();
    else
        nanosleep(
            &(struct timespec){.tv_nsec = (long)(waited < 16 * MILLISECOND ? waited / 8 : 2 * MILLISECOND)},
            NULL);
    return true;
}
