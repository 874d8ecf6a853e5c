/* A whole file as read-only memory. */
#pragma once

#include "interpose/shared/image/span.h"

/* Returns NULL, or the cause of the failure. The descriptor may be closed afterwards. */
const char *mapping_open(int descriptor, struct span *file);
/* Only a regular file is opened; with `follow` false, not even through a link, so that a folder from
 * elsewhere cannot name files outside itself. */
const char *mapping_open_path(const char *path, bool follow, struct span *file);
void mapping_close(struct span file);

/* Counts the bytes that a reader has passed in a mapped file, and now and then takes its pages out of this
 * process's memory; they come back if they are read again. All zero for bytes that are no mapping. */
struct mapping_sweep {
    struct span file;
    size_t passed;
};

enum {
    MAPPING_SWEEP_BYTES = 32 << 20
};

void mapping_pass(struct mapping_sweep *sweep, size_t bytes);
