#pragma once

#include <elfutils/libdw.h>

#include "tools/readers/signatures/signature.h"

/* The signature of the function with this symbol, with the pointers inside its structs; NULL if it has none.
 * A cubin has that with nvcc -G. With -g the host's stub of the kernel has the same, but for most
 * parameters' own names. */
const char *debug_info_signature(struct arena *arena, Dwarf_Die *unit, const char *symbol);
/* The same from a whole cubin. */
const char *debug_info_cubin_signature(struct arena *arena, void *cubin, size_t size, const char *symbol);
