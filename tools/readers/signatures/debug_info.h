#pragma once

#include <elfutils/libdwfl.h>

#include "tools/readers/signatures/signature.h"

/* The signature of the kernel with this symbol, with the pointers inside its structs; NULL if it has none.
 * A cubin has that with nvcc -G. */
const char *debug_info_cubin_signature(struct arena *arena, void *cubin, size_t size, const char *symbol);
/* With -g, the host's stub of the kernel has the same, but for the parameters' own names. */
const char *debug_info_stub_signature(struct arena *arena, Dwfl_Module *host, const char *symbol);
