/* A site is one way for the job to reach a driver call: its Python and native stacks together.
 *
 * A long test suite has millions of them, so when the journal is full, sites that nothing refers to and that
 * have not been seen lately are collected. A site's pointer is good for the call that got it. Its id is good
 * for ever: that of a collected site names nothing, never another site. */
#pragma once

#include "interpose/shared/journal/format.h"
#include "interpose/stacks/tree.h"

/* One site may have several buffers at once, as the layers of a torch.nn.Sequential do. */
enum {
    SITE_LAST_FREED = 4
};

struct site {
    /* What each launch, allocation and free touches comes first, to share cache lines. */
    uint32_t id;            /* in the journal, or JOURNAL_UNRECORDED_SITE */
    bool in_vendor_library; /* one of NVIDIA's closed libraries is on the native stack */

    /* From the suppression file. */
    bool padded, never_quarantined;
    uint64_t padding; /* 0 for the default */

    _Atomic uint64_t last_seen;                /* how many sites had been made by then */
    uint64_t references GUARDED_BY(main_lock); /* it is not collected while there are any */

    unsigned launches GUARDED_BY(main_lock); /* only its first few are counted */

    /* What the heap knows of buffers allocated here. */
    bool made_workspace GUARDED_BY(main_lock); /* the last that was freed in a stream was one */
    uint64_t allocated GUARDED_BY(main_lock);  /* this and most other numbers are counts */
    uint64_t next_flip GUARDED_BY(main_lock);  /* the count at which a buffer is due to be flipped */
    uint64_t last_size GUARDED_BY(main_lock);
    uint64_t freed GUARDED_BY(main_lock);   /* in a stream */
    uint64_t guarded GUARDED_BY(main_lock); /* live ones */
    uint64_t repainted GUARDED_BY(main_lock);
    struct site_buffer {
        uint64_t address, size;                          /* the size is cleared at a renewal */
    } last_freed[SITE_LAST_FREED] GUARDED_BY(main_lock); /* a ring */
    uint64_t pinned_copies GUARDED_BY(main_lock);
    uint64_t next_watch GUARDED_BY(main_lock); /* the count at which a copy is due to be watched */
    uint64_t quarantined GUARDED_BY(main_lock);
    uint64_t uncertain_quarantines GUARDED_BY(main_lock);

    const struct allocator_hint *allocator; /* that of the framework which made the call, or NULL */
    uint32_t fill_key;                      /* the same in every run of the job; never 0 */
    uint64_t key;
    uint64_t python_key; /* equal for equal Python stacks; 0 if there is none */
    struct stack *python GUARDED_BY(main_lock);
    struct stack *native GUARDED_BY(main_lock);
    uint64_t times_unwound GUARDED_BY(main_lock);
    struct site *next_vacant;
    UT_hash_handle hh;
};

/* What the front ends know about the frameworks' stacks. Each list ends with NULL. */
struct allocator_hint {
    const char *const *libraries; /* how the file names of those that hold the allocator start; or NULL */
    uint32_t alignment;           /* all that a tensor needs */
};
struct stack_hints {
    const struct allocator_hint *const *allocators;
    const char *const *backward_functions; /* where Python waits for its autograd threads */
};

/* Call once, after journal_open. It reads the suppression file. */
void sites_start(struct stack_hints hints) EXCLUDES(main_lock);
/* Where this thread is now; never NULL. */
struct site *sites_here(void) EXCLUDES(main_lock);
/* The same, but without native frames if the thread has Python ones. That is cheaper. */
struct site *sites_here_in_python(void) EXCLUDES(main_lock);

/* These keep a site from being collected, for an id that is held outside the journal. */
void sites_retain(uint32_t id) REQUIRES(main_lock);
void sites_release(uint32_t id) REQUIRES(main_lock);
/* The journal's string that a suppression would name the site by; 0 if it is not known. */
uint32_t sites_place(uint32_t id) REQUIRES(main_lock);
/* Tells the journal that a buffer of the site has been filled with NaNs. */
void sites_note_filled(const struct site *site) REQUIRES(main_lock);
