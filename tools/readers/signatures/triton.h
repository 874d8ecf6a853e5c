/* Triton's cache keeps each kernel's cubin beside its IR, which has the names and types. */
#pragma once

#include "interpose/shared/image/span.h"
#include "tools/readers/signatures/signature.h"

/* From the text of a .ttir file; NULL if the kernel has no pointer. Names are there from Triton 3.5. */
const char *triton_signature(struct arena *arena, const char *ir);
/* Looks for this very cubin: at `path`, which may be NULL, and in the caches that the environment names. */
const char *triton_find_signature(struct arena *arena, const char *kernel, struct span cubin,
                                  const char *path);
