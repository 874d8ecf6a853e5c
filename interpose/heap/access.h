/* Who besides its own device may reach a mapping: other devices, and other processes. */
#pragma once

#include "interpose/heap/types.h"

/* Opens the mapping to its own device and to just these others. Others can see it only if access_lock is held
 * alone. */
CUresult access_grant(struct mapping *mapping, uint64_t devices) EXCLUDES(main_lock);
