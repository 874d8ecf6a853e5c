/* Functions that stand in for any other. Gate n calls gates_pass(n), and jumps to what that returns, with its
 * own caller's arguments. Exceptions pass through. */
#pragma once

#define ARCH_GATES 128
#define ARCH_GATE_SIZE 16

#ifndef __ASSEMBLER__
extern const char arch_gates[ARCH_GATES][ARCH_GATE_SIZE];
void *gates_pass(unsigned place);
#endif
