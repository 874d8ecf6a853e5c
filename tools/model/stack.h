/* A place in the job, and which of its frames a person wants to see. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/text/arena.h"

struct frame {
    const char *file, *function;
    const char *source; /* the text of that line */
    const char *module; /* native frames: the shared object, with `offset` */
    uint64_t offset;
    uint32_t line;
};
typedef LIST(struct frame) frame_list;

/* Frames are innermost first. */
struct trace {
    frame_list python, native;
    frame_list compiled; /* in code that a compiler wrote: the lines that it was made from, likeliest first */
    const char *kernel;  /* the short name of the kernel that it launches, if it does */
    const char *operation; /* the framework's operator that does */
    const char *remark;    /* shown beside it: "the line that called backward()" */
};

/* Whether a Python frame's file is a library's. A log may come from Windows. */
bool stack_is_installed(const char *file);
/* Whether Inductor wrote the file. It names those by a hash. */
bool stack_is_generated(const char *file);
/* False if either is NULL, or has no file. */
bool stack_is_same_line(const struct frame *one, const struct frame *other);
/* The number of native frames inside the innermost Python one, or else of all. */
size_t stack_native_depth(const struct trace *trace);

/* The innermost frame in the job's own code, else the innermost that means something; NULL if it has none. */
const struct frame *stack_own_frame(const struct trace *trace);
/* The line to look at first: the one that was compiled, or else the job's own. */
const struct frame *stack_blamed_frame(const struct trace *trace);
/* Up to `most` frames, and at least 2: the innermost that means something, the way from there to the job's
 * own line, and that line's caller. */
frame_list stack_short(struct arena *arena, const struct trace *trace, size_t most);
