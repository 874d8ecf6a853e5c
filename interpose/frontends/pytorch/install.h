/* Getting behind PyTorch's native allocator, by replacing entries of its table of virtual methods and of its
 * library's imports. Entries move in most releases, so they are found by their names in the file. */
#pragma once

#include "interpose/base/loader.h"

/* The first step, while the library is being loaded and the loader cannot be called. It checks the file, and
 * replaces only the method `init`, which takes the second step. Returns NULL, or why nothing was changed. */
const char *install_prepare(const struct loaded_object *library) EXCLUDES(main_lock);
/* Whether the second step has been taken, and this is code of that library. */
bool install_owns_code(const void *address) EXCLUDES(main_lock);
