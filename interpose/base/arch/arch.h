/* What cufence assumes of the processor and its ABI. A port replaces this folder. */
#pragma once

#ifndef __x86_64__
#error "cufence runs on x86-64 only"
#endif

#include <emmintrin.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum {
    ARCH_CACHE_LINE = 64,
    ARCH_PAGE = 4096,
    ARCH_HUGE_PAGE = 2 << 20
};

/* The version of dlsym that every glibc for this processor has. */
#define ARCH_OLDEST_GLIBC "GLIBC_2.2.5"

/* The few names and numbers that we need of libunwind, which spare the build its headers. */
#define ARCH_UNWIND_GET_CONTEXT "_Ux86_64_getcontext"
#define ARCH_UNWIND_LOCAL(function) "_ULx86_64_" #function
enum {
    ARCH_UNWIND_CURSOR_WORDS = 127,
    ARCH_UNWIND_STACK_POINTER = 7,
    ARCH_UNWIND_INSTRUCTION_POINTER = 16
};

/* Among the registers that a signal handler is given. */
enum {
    ARCH_SIGNAL_PC = REG_RIP,
    ARCH_SIGNAL_STACK_POINTER = REG_RSP
};

/* Where a call left its return address, given the caller's stack pointer after the return. */
static inline const uintptr_t *arch_return_address_below(uintptr_t stack_pointer)
{
    return (const uintptr_t *)stack_pointer - 1;
}

/* The compiler's own prefetch would leave the line shared with the core that had it last. */
static inline void arch_prefetch_to_write(const void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

static inline void arch_line_past_caches(char *to, const char *from)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < ARCH_CACHE_LINE / sizeof(__m128i); i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
}

/* For a copy that will seldom be read, and should push nothing out of the caches. It writes whole cache
 * lines, from the one that starts at `to`, and pads the last with zeros. */
static inline void arch_copy_past_caches(void *to, const void *from, size_t size)
{
    size_t whole = size / ARCH_CACHE_LINE * ARCH_CACHE_LINE;
    char last[ARCH_CACHE_LINE] = {0};
    memcpy(last, (const char *)from + whole, size - whole);
    for (size_t done = 0; done < whole; done += ARCH_CACHE_LINE)
        arch_line_past_caches((char *)to + done, (const char *)from + done);
    if (whole < size)
        arch_line_past_caches((char *)to + whole, last);
}

/* Puts such copies before later writes. */
static inline void arch_finish_copies(void)
{
    _mm_sfence();
}
