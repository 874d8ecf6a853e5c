/* Who besides its own device may reach a mapping: other devices, and other processes. */
#pragma once

#include "interpose/heap/types.h"

/* Opens the mapping to its own device and to just these others. For a mapping that is already in the
 * heap, the lock must be held alone. */
CUresult access_grant(struct mapping *mapping, uint64_t devices) REQUIRES_SHARED(access_lock)
    EXCLUDES(main_lock);
