/* Buffers that were never freed, by allocating site. */
#pragma once

#include "interpose/devices/contexts.h"

/* Those that end with this context, or with NULL all that are left. */
void leaks_record(const struct context *context) EXCLUDES(main_lock);
