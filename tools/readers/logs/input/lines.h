/* Goes through a log and hands over the lines that hold a keyword, and as many after each as are asked for.
 */
#pragma once

#include "tools/readers/logs/input/decode.h"
#include "tools/readers/logs/input/keywords.h"
#include "tools/readers/logs/input/unwrap.h"

enum {
    LINES_BUFFER = 256 * 1024
};

struct lines {
    struct decode decode;
    struct unwrap unwrap;
    uint64_t bytes; /* of text in the last log */
    char buffer[LINES_BUFFER];
};

/* Reads the rest of lines->decode. Lines are numbered as grep numbers them; a carriage return ends a line but
 * does not count, unless the log has no other line ends. Of a line longer than UNWRAP_LONGEST, the parts
 * around its keywords are handed over. */
void lines_read(struct lines *lines, struct line_sink *sink);
