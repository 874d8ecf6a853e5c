/* One line of a suppression file: "KIND PLACE [pad=SIZE]". PLACE is a site's key, such as model.py:41.
 * A comment starts with # or //, and may follow it or have the line to itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SUPPRESSION_FILE_LIMIT = 1 << 20
};

struct suppression {
    const char *kind, *place;
    uint64_t padding; /* 0 for suppression_default_padding */
};

enum suppression_line {
    SUPPRESSION_BLANK,
    SUPPRESSION_FOUND,
    SUPPRESSION_WRONG
};

/* Cuts the line up in place. */
enum suppression_line suppression_parse(char *line, struct suppression *suppression);
/* These two kinds change how buffers from the place are kept, so that the bug does not show at all. */
bool suppression_pads(const struct suppression *suppression);
bool suppression_spares_quarantine(const struct suppression *suppression);
/* The whole file, from malloc, with \n at the end of each line; NULL with errno set. */
char *suppression_read_file(const char *path);
/* On each side of a buffer of this size. */
uint64_t suppression_default_padding(uint64_t size);
