/* Saved inputs, for the `capture` option: a kernel's buffers, written to a file before it runs. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/journal/format.h"

struct inputs_request {
    const char *symbol;
    const struct journal_launch *launch; /* with its number */
    const void *bytes;
    struct context *context;
    const struct driver *via; /* the table that gives `stream` its meaning */
    CUstream stream;
};

/* If the symbol matches, waits for the stream and writes the file. Only the newest few files
 * stay, and those of launches that evidence has kept. */
void inputs_save(const struct inputs_request *request) EXCLUDES(main_lock);
