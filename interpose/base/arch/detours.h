/* The machine code of a detour. Nothing is disassembled: a function must start with exactly the prologue
 * below, which refers to no address, and which no jump enters in the middle. */
#pragma once

#define ARCH_DETOURS 2
#define ARCH_RESUMPTION_SIZE 32

#ifndef __ASSEMBLER__
#include <stdint.h>
#include <string.h>

/* push %rbp; mov %rsp,%rbp; push %r15; push %r14; push %r13; push %r12 */
#define ARCH_PROLOGUE "\x55\x48\x89\xe5\x41\x57\x41\x56\x41\x55\x41\x54"
enum {
    ARCH_PROLOGUE_SIZE = sizeof ARCH_PROLOGUE - 1
};

/* Resumption n runs that prologue, and goes on at detours_bodies[n]. */
extern const char arch_resumptions[ARCH_DETOURS][ARCH_RESUMPTION_SIZE];
extern const void *detours_bodies[ARCH_DETOURS];

/* movabs $target,%rax; jmp *%rax. Only a variadic function expects anything in that register. */
static inline void arch_write_jump(char code[ARCH_PROLOGUE_SIZE], const void *target)
{
    unsigned char jump[ARCH_PROLOGUE_SIZE] = {0x48, 0xb8, [10] = 0xff, 0xe0};
    memcpy(jump + 2, &target, sizeof target);
    memcpy(code, jump, sizeof jump);
}
#endif
