/* The parent stack: a Python stack for a thread that has none of its own, as autograd's threads have not. It
 * is that of the thread which waits in backward(), or else the last one from which Python called the driver.
 */
#pragma once

#include "interpose/stacks/sites.h"

struct parent {
    uint64_t key;    /* equal keys mean equal stacks; 0 if there is none */
    uint32_t origin; /* which of the two it is: ORIGIN_BACKWARD or ORIGIN_LAST_SEEN */
};

/* A Python thread has just called the driver from this site. */
void parent_offer(uintptr_t thread, const struct site *site);
struct parent parent_find(const char *const *backward_functions) EXCLUDES(main_lock);
/* For what parent_find has just given this thread. Returns the stack's `python_key`. */
uint64_t parent_frames(struct parent parent, struct frame_list *list) EXCLUDES(main_lock);
