/* Standing in front of functions that another library calls directly, so that no table holds their addresses.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct detour {
    uintptr_t function;
    const void *replacement;
    void *original; /* the function pointer that is to be set, so that it calls the function as it was */
};

/* Whether the function starts with the one prologue that we can move. */
bool detours_fit(uintptr_t function);
/* Makes all of them, or none if the system forbids changes to code. They must fit, and no thread may be
 * entering them. A process has ARCH_DETOURS in all, and makes them in one call. */
bool detours_make(const struct detour *detours, size_t count);
