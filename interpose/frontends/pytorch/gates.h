/* A gate stands in front of one of the allocator's methods, whatever its signature, and settles the backlog
 * before the method runs. */
#pragma once

#include <stddef.h>

/* What goes into the allocator's table at `place`, which is below ARCH_GATES, so that `target` gets the
 * calls. `method` is the mangled name, from after the class's. */
void *gates_make(size_t place, const char *method, void *target);
