/* dlsym. glibc tells who is asking from the return address, and RTLD_NEXT and RTLD_DEFAULT depend on that, so a
 * look-up that is not ours to answer must go on by a jump. lookup_decide is in shim/lookup.c. */
        .text
        .globl  dlsym
        .type   dlsym, @function
dlsym:
        .cfi_startproc
        endbr64
        movq    (%rsp), %rdx
        subq    $24, %rsp
        .cfi_adjust_cfa_offset 24
        movq    %rdi, (%rsp)
        movq    %rsi, 8(%rsp)
        call    lookup_decide
        movq    (%rsp), %rdi
        movq    8(%rsp), %rsi
        addq    $24, %rsp
        .cfi_adjust_cfa_offset -24
        testq   %rdx, %rdx
        jz      1f
        jmp     *%rdx
1:      ret
        .cfi_endproc
        .size   dlsym, . - dlsym

        .section .note.GNU-stack, "", @progbits
