/* Device memory at addresses of ours: all of a mapping, or one chunk of an arena. */
#pragma once

#include "interpose/heap/types.h"

/* Opens them to the pool's device, and to those in the mapping's `access`. */
CUresult pages_map(const struct mapping *mapping, uint64_t address, uint64_t length, uint64_t *handle)
    REQUIRES_SHARED(access_lock) EXCLUDES(main_lock);
void pages_unmap(const struct mapping *mapping, uint64_t address, uint64_t length, uint64_t handle)
    REQUIRES_SHARED(access_lock) EXCLUDES(main_lock);
/* Of the devices in `changed`, those in `allowed` get access and the others lose it. */
CUresult pages_set_access(uint64_t address, uint64_t length, uint64_t changed, uint64_t allowed)
    REQUIRES_SHARED(access_lock) EXCLUDES(main_lock);
/* Adds to the bytes that the pool and its device have mapped, or with a negated number takes from them. */
void pages_count(struct heap *heap, struct pool *pool, uint64_t change) REQUIRES(main_lock);
