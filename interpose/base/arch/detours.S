#include "interpose/base/arch/detours.h"

        .text
        .globl  arch_resumptions
        .hidden arch_resumptions
        .hidden detours_bodies
        .type   arch_resumptions, @function
        .balign ARCH_RESUMPTION_SIZE
arch_resumptions:
        .set    number, 0
        .rept   ARCH_DETOURS
        .cfi_startproc
        endbr64
        pushq   %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset %rbp, -16
        movq    %rsp, %rbp
        .cfi_def_cfa_register %rbp
        pushq   %r15
        pushq   %r14
        pushq   %r13
        pushq   %r12
        jmp     *detours_bodies + 8 * number(%rip)
        .cfi_endproc
        .balign ARCH_RESUMPTION_SIZE
        .set    number, number + 1
        .endr
        .size   arch_resumptions, . - arch_resumptions

        .section .note.GNU-stack, "", @progbits
