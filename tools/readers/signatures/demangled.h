#pragma once

#include "tools/readers/signatures/signature.h"

/* The signature in a C++ kernel's name, which has types and no names. NULL if it has no pointer. */
const char *demangled_signature(struct arena *arena, const char *name);
