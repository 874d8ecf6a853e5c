/* From a place in a kernel's code to its source. An image is what image_open takes: `length` may be
 * IMAGE_TRUSTED. Compressed entries are unpacked. */
#pragma once

#include "interpose/shared/image/image.h"
#include "tools/text/arena.h"

enum {
    INSTRUCTION_SIZE = 16
};

struct source_line {
    uint64_t code_size; /* with the functions that the compiler placed behind the kernel */
    unsigned char instruction[INSTRUCTION_SIZE]; /* at the offset */
    bool uses_tma;                               /* anywhere in the code */
    const char *file; /* NULL without line information, or for an offset outside the code */
    uint32_t line;
    const char *outer_file; /* where that line was inlined: the call in the kernel itself; else NULL */
    uint32_t outer_line;
};

/* Looks in the native code that `capability` (90 for sm_90) runs, or in a bare cubin whatever its target.
 * False when that has no kernel of this mangled name. So also for code from PTX, whose offsets only the
 * driver knows. */
bool source_line_find(struct arena *arena, const void *data, size_t length, unsigned capability,
                      const char *kernel, uint64_t offset, struct source_line *found);

/* The toolkit that built the image, 118 for CUDA 11.8; 0 when it does not say. */
unsigned source_line_toolkit(const void *data, size_t length);
