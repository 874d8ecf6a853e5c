/* Goes through a log and hands over the lines that hold a keyword, and as many after each as are asked for.
 */
#pragma once

#include "tools/readers/decompress.h"
#include "tools/readers/logs/input/filter.h"
#include "tools/readers/logs/input/unwrap.h"

enum {
    LINES_BUFFER = 256 * 1024,
    /* A stream is given up after this much on end that is not text. Log rotation leaves runs of NULs. */
    LINES_MOST_BINARY_MIB = 64
};

struct lines {
    struct decompress *input;
    size_t binary; /* bytes of a stream since its last text */
    enum escape_state escape;
    bool ended; /* the rest of the log is in the buffer */
    bool empty; /* the log gave nothing but white space */
    bool given_up;
    char buffer[LINES_BUFFER];
};

/* Reads lines->input, which the caller has opened, to its end. False, with nothing handed over, if it is not
 * text. Lines are numbered as grep numbers them; a carriage return ends a line but does not count. Of a line
 * longer than UNWRAP_LONGEST, the parts around its keywords are handed over. */
bool lines_read(struct lines *lines, struct line_sink *sink);
