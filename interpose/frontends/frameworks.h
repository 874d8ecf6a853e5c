/* What the library knows about a framework. Each has a folder here that defines one of these, and may hold a
 * Python adapter and code of its own. */
#pragma once

#include <stdatomic.h>

#include "interpose/stacks/sites.h"

struct framework {
    const char *name;
    const char *library;           /* part of the path of a library that it loads */
    const char *versioned_library; /* how the name of the one that shows its CUDA toolkit starts, or NULL */
    const char *_Atomic pool_note; /* what the summary says about its tensor pool, or NULL */
    atomic_bool pool_is_checked;   /* so that note is routine */
    struct allocator_hint allocator;
    const char *const *backward_functions; /* as in struct stack_hints; only PyTorch's are used */
    void (*at_exit)(void);                 /* before leaks are counted; or NULL */
};

#define FRAMEWORKS(X) X(pytorch) X(drjit) X(cupy) X(jax) X(paddle)

#define DECLARE_FRAMEWORK(name) extern struct framework name##_framework;
FRAMEWORKS(DECLARE_FRAMEWORK)

/* NULL if there is none of that name. */
struct framework *frameworks_find(const char *name);
struct stack_hints frameworks_stack_hints(void);
/* Sets the framework's note, which must last. */
void frameworks_set_pool_note(struct framework *framework, const char *note, bool is_checked);
/* Notes in the journal what became of each loaded framework's pool. */
void frameworks_note_pools(void) EXCLUDES(main_lock);
void frameworks_at_exit(void) EXCLUDES(main_lock);
/* Lists in the journal the frameworks and CUDA libraries that are loaded, for a report on mixed toolkits. */
void frameworks_list_libraries(void) EXCLUDES(main_lock);
