/* Stack frames, each described once. They are never freed, and all that the library decides by a frame is
 * here rather than in the journal, which may be full. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/shared/hash.h"
#include "interpose/stacks/python.h"

struct stack_frame {
    uint64_t key;
    uint64_t offset; /* of a native frame, in its library */
    uint32_t line;   /* of a Python frame */
    uint32_t id;     /* in the journal; 0 if there was no room */
    bool internal;   /* cufence's own, and so left out of every stack */
    bool installed;  /* in a Python package or a system library, and not the job's own code */
    bool in_vendor_library;
    UT_hash_handle hh;
    char file_name[]; /* without its folder; empty if a native frame is in no library */
};

struct frame_list {
    size_t count;
    const struct stack_frame *frames[PYTHON_MOST_FRAMES]; /* innermost first */
};

/* The Python frames must still be running. */
void frames_of_python(const struct python_stack *stack, struct frame_list *list) EXCLUDES(main_lock);
void frames_of_native(void *const *return_addresses, size_t count, struct frame_list *list)
    EXCLUDES(main_lock);
