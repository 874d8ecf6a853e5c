/* Each of these is a void name(void (*body)(void *), void *data). It calls body(data) in a frame that has a
 * personality routine of base/exceptions.c. The unwinder calls that when an exception reaches the frame. */
        .macro  caller name, personality
        .text
        .globl  \name
        .hidden \name
        .hidden \personality
        .type   \name, @function
\name:
        .cfi_startproc
        .cfi_personality 0x1b, \personality   /* 0x1b: a 32-bit offset from here */
        endbr64
        subq    $8, %rsp
        .cfi_adjust_cfa_offset 8
        movq    %rdi, %rax
        movq    %rsi, %rdi
        call    *%rax
        addq    $8, %rsp
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size   \name, . - \name
        .endm

        caller  arch_call_watched, exceptions_personality
        caller  arch_call_catching, exceptions_catching_personality

        .section .note.GNU-stack, "", @progbits
