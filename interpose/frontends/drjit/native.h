/* Dr.Jit's own functions, as versions 1.4 and 1.5 have them. Its allocator runs under one recursive lock.
 *
 * A block is what its pool deals in: an array's size rounded up to a power of two. Freed blocks wait in one
 * list for each size and device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shim/driver.h"

enum {
    NATIVE_CUDA = 1, /* of JitBackend */
    NATIVE_LEAST_BLOCK = 64
};

struct drjit_native {
    /* jitc_malloc takes the newest block of its list, and else calls cuMemAllocAsync. It may throw. A shared
     * block is pinned memory. */
    void *(*allocate)(uint32_t backend, size_t size, bool shared);
    void (*free)(void *block);                   /* jitc_free, which ends in the next */
    void (*release)(uint64_t list, void *block); /* jitc_malloc_release adds it to that list */
    CUstream (*stream)(void);                    /* this thread's */

    /* Methods of CUDAThreadState. */
    uint32_t (*compress)(void *state, const void *mask, uint32_t size, void *indices);
    void (*copy)(void *state, void *to, const void *from, size_t size);

    /* What it has looked up in the driver. */
    __typeof__(cuMemAllocAsync) *cuMemAllocAsync;
    __typeof__(cuMemFreeAsync) *cuMemFreeAsync;
    __typeof__(cuMemcpyAsync) *cuMemcpyAsync;
};

extern struct drjit_native drjit_native;
