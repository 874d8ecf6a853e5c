/* Putting the stand-ins into a libdrjit-core whose symbols and code we recognise. */
#pragma once

#include "interpose/base/loader.h"

/* Call from within Dr.Jit's cuInit: it has looked up the driver's functions by then, and holds its lock.
 * Returns why nothing was changed, or NULL. */
const char *install_in_drjit(const struct loaded_object *library) EXCLUDES(main_lock);
