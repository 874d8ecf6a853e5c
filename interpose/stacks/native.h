/* Native stacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "interpose/base/lock.h"

enum {
    NATIVE_MOST_FRAMES = 64 /* a few of them are our own */
};

/* Loads the unwinder. */
void native_start(void) EXCLUDES(main_lock);
/* Return addresses, innermost first. */
size_t native_walk(void **addresses, size_t most) EXCLUDES(main_lock);
/* Where on the stack the return addresses above `frame` lie, innermost first. 0 if any of them is not plainly
 * there, as under a signal handler, or if libunwind is missing. */
size_t native_find_returns(const void *frame, const uintptr_t **places, size_t most) EXCLUDES(main_lock);
/* A child must not inherit the loader's lock from a thread that was unwinding. */
void native_before_fork(void) THREAD_SAFETY(acquire_capability(unwind_lock));
void native_after_fork_in_parent(void) THREAD_SAFETY(release_capability(unwind_lock));
