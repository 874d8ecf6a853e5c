/* void arch_call_watched(void (*body)(void *), void *data): calls body(data) in a frame whose personality routine is
 * exceptions_personality, in base/exceptions.c. The unwinder calls that when an exception passes the frame. */
        .text
        .globl  arch_call_watched
        .hidden arch_call_watched
        .hidden exceptions_personality
        .type   arch_call_watched, @function
arch_call_watched:
        .cfi_startproc
        .cfi_personality 0x1b, exceptions_personality   /* 0x1b: a 32-bit offset from here */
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
        .size   arch_call_watched, . - arch_call_watched

        .section .note.GNU-stack, "", @progbits
