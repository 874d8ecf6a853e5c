/* The code that runs for each launch, allocation and free.
 *
 * The job's own code overflows the processor's instruction cache and branch predictors between any two of our
 * hooks. So each line and branch of ours is a miss, and costs the job another. A hot path is therefore
 * compiled as one straight function, with all that is unusual kept out of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "interpose/base/arch/arch.h"

/* Takes in every function that it calls, but for those that are marked as below. */
#define HOT_PATH __attribute__((hot, flatten, noinline))
/* Called in most steps of some jobs. It lies beside the hot paths, to share their pages. */
#define OFTEN __attribute__((hot, noinline))
/* Off the usual path, though some jobs take it often. */
#define OFF_PATH __attribute__((noinline))
/* Seldom called, and compiled for size. */
#define RARE __attribute__((cold, noinline))

/* For a static variable of kilobytes. Without those between them, the small ones share a page. */
#define LARGE __attribute__((section(".bss.large")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Our data drops out of the caches too. This starts to bring some back, and any address is safe. */
static inline void hot_prefetch(const void *start, size_t size)
{
#pragma GCC unroll 4
    for (size_t offset = 0; offset < size; offset += ARCH_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)start + offset));
}
