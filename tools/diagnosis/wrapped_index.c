#include "tools/diagnosis/wrapped_index.h"

#include <stdbool.h>

/* Allows for an index that was also slightly out of range, such as an unsigned -1. */
#define TOLERANCE (UINT64_C(1) << 20)

/* A signed index past 2^31 is the usual case, so the element size that fits it is tried first. */
struct wrapped_index wrapped_index_fit(uint64_t address, uint64_t length, uint64_t start, uint64_t size)
{
    static const unsigned elements[] = {4, 2, 1, 8, 16}, powers[] = {32, 32, 31};
    bool below = address < start;
    uint64_t gap = below ? start - address : address - start > size ? address - start - size : 0;
    for (size_t round = 0; round < sizeof powers / sizeof *powers; round++)
        for (size_t i = 0; i < sizeof elements / sizeof *elements; i++) {
            uint64_t shift = (uint64_t)elements[i] << powers[round],
                     meant = (below ? address + shift : address - shift) - start;
            bool fits = round == 0 ? below && meant < size && meant + length > shift / 2
                                   : meant + TOLERANCE < size + 2 * TOLERANCE;
            if (fits && gap > shift / 16)
                return (struct wrapped_index){elements[i], powers[round]};
        }
    return (struct wrapped_index){0};
}

const char *wrapped_index_sentence(struct arena *arena, struct wrapped_index wrap)
{
    return arena_printf(
        arena, "Suspected: a wrapped 32-bit index. The address is 2^%u %s from where it would be in range.",
        wrap.power, wrap.element == 1 ? "bytes" : arena_printf(arena, "elements of %u bytes", wrap.element));
}
