#include "interpose/base/detours.h"

#include <sys/mman.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/arch/detours.h"
#include "interpose/base/check.h"
#include "interpose/base/loader.h"

/* Only assembly code reads it. */
__attribute__((used)) const void *detours_bodies[ARCH_DETOURS];

bool detours_fit(uintptr_t function)
{
    char code[ARCH_PROLOGUE_SIZE];
    return loader_peek(code, function, sizeof code) && memcmp(code, ARCH_PROLOGUE, sizeof code) == 0;
}

/* The pages stay executable, since other threads may be in their other functions. */
static bool protect(const struct detour *detours, size_t count, int writable)
{
    bool done = true;
    for (const struct detour *detour = detours; detour < detours + count; detour++) {
        size_t offset = detour->function % ARCH_PAGE;
        done &= mprotect((void *)(detour->function - offset), offset + ARCH_PROLOGUE_SIZE,
                         PROT_READ | PROT_EXEC | writable) == 0;
    }
    return done;
}

bool detours_make(const struct detour *detours, size_t count)
{
    ASSERT(count <= ARCH_DETOURS && !detours_bodies[0]);
    bool possible = protect(detours, count, PROT_WRITE);
    for (size_t i = 0; possible && i < count; i++) {
        const void *resumption = arch_resumptions[i];
        detours_bodies[i] = (const void *)(detours[i].function + ARCH_PROLOGUE_SIZE);
        memcpy(detours[i].original, &resumption, sizeof resumption);
        arch_write_jump((char *)detours[i].function, detours[i].replacement);
    }
    protect(detours, count, 0);
    return possible;
}
