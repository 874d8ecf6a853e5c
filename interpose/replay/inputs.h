/* Saved inputs, for the `capture` option: a kernel's buffers, written to a file before it runs. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/journal/format.h"
#include "interpose/shared/saved_inputs.h"

struct inputs_request {
    const char *symbol;
    const struct journal_launch *launch; /* with its number, unless it is being captured */
    const void *bytes;
    struct context *context;
    const struct driver *via; /* the table that gives `stream` its meaning */
    CUstream stream;
};

/* The buffers of one launch. */
struct inputs {
    struct saved_input entries[SAVED_INPUTS_MOST_BUFFERS];
    size_t count;
    uint64_t total;
};

bool inputs_are_wanted(const char *symbol);
/* Adds the live buffer that the address points into, if there is one. */
void inputs_add(struct inputs *inputs, uint64_t address) REQUIRES(main_lock);
/* Waits for the stream, and writes the file. Returns whether it did. */
bool inputs_save(const struct inputs_request *request) EXCLUDES(main_lock);
