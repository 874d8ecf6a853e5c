/* Python stacks, read straight from the interpreter's memory: no linking, no GIL, no allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PYTHON_MOST_FRAMES = 96
};

struct python_frame {
    uintptr_t code;
    uint64_t key; /* equal keys mean the same file, function and line */
    int position;
};

struct python_stack {
    size_t count;
    uint64_t key;
    struct python_frame frames[PYTHON_MOST_FRAMES]; /* innermost first */
};

struct python_place {
    char file[1024], function[256];
    uint32_t line;
};

/* Looks for an interpreter. Returns a note if there is one that cannot be read, else NULL. */
const char *python_start(void);
/* The calling thread's state, or 0. */
uintptr_t python_this_thread(void);
/* That thread's frames, which cannot change while it is in a hook. */
void python_walk_own(uintptr_t thread, struct python_stack *stack);
/* A quick hash of them; 0 if there are none. Equal fingerprints mean equal stacks, but two compilations of
 * the same code may have different ones. */
uint64_t python_fingerprint_own(uintptr_t thread);

/* The words that a walk of another thread read, by which we can tell later whether it has moved. */
struct python_trail {
    size_t count;
    uintptr_t addresses[2 * PYTHON_MOST_FRAMES + 2];
    uint64_t values[2 * PYTHON_MOST_FRAMES + 2];
};

/* The frames of another thread, if its innermost function has one of these names, which end with NULL. Any
 * address is safe to pass as the thread. */
bool python_walk_waiting(uintptr_t thread, const char *const *functions, struct python_stack *stack,
                         struct python_trail *trail);
/* Whether that thread is still where it was; one system call. */
bool python_trail_holds(const struct python_trail *trail);
/* The frame must still be running. */
void python_describe(const struct python_frame *frame, struct python_place *place);
