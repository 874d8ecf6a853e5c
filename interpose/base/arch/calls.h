/* Recognising a call among the bytes of x86-64 code. Instructions are not told apart, so a match may be
 * chance; use it only where that does no harm. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The length of the instruction at `code` if it is `opcode` and then a 32-bit offset to `target`; else 0. */
static inline size_t arch_refers_to(uintptr_t code, const char *opcode, uintptr_t target)
{
    int32_t offset;
    size_t length = strlen(opcode) + sizeof offset;
    memcpy(&offset, (const char *)code + strlen(opcode), sizeof offset);
    return memcmp((const void *)code, opcode, strlen(opcode)) == 0 &&
                   code + length + (uintptr_t)(intptr_t)offset == target
               ? length
               : 0;
}

#define ARCH_CALL "\xe8"
#define ARCH_CALL_THROUGH_WORD "\xff\x15"
#define ARCH_JUMP_THROUGH_WORD "\xff\x25"
enum {
    ARCH_STUB_SIZE = 16 /* of an entry in the procedure linkage table */
};
