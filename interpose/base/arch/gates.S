#include "interpose/base/arch/gates.h"

/* Six registers for integers, eight for floating-point numbers, and a word to keep the stack aligned. */
#define FRAME (6 * 8 + 8 * 16 + 8)

        .text
        .globl  arch_gates
        .hidden arch_gates
        .hidden gates_pass
        .type   arch_gates, @function
        .balign ARCH_GATE_SIZE
arch_gates:
        .cfi_startproc
        .set    place, 0
        .rept   ARCH_GATES
        endbr64
        movl    $place, %r11d
        jmp     1f
        .balign ARCH_GATE_SIZE
        .set    place, place + 1
        .endr

1:      subq    $(FRAME), %rsp
        .cfi_adjust_cfa_offset FRAME
        .set    at, 0
        .irp    register, rdi, rsi, rdx, rcx, r8, r9
        movq    %\register, at(%rsp)
        .set    at, at + 8
        .endr
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  %xmm\number, at + 16 * \number(%rsp)
        .endr

        movl    %r11d, %edi
        call    gates_pass

        .set    at, 0
        .irp    register, rdi, rsi, rdx, rcx, r8, r9
        movq    at(%rsp), %\register
        .set    at, at + 8
        .endr
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  at + 16 * \number(%rsp), %xmm\number
        .endr
        addq    $(FRAME), %rsp
        .cfi_adjust_cfa_offset -FRAME
        jmp     *%rax
        .cfi_endproc
        .size   arch_gates, . - arch_gates

        .section .note.GNU-stack, "", @progbits
