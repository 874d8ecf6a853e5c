/* Drops the NULs and terminal escape sequences from a log's bytes, and makes no-break spaces plain. No
 * encoding is detected: the formats need only ASCII, which UTF-16 and UTF-32 are without their NULs, and all
 * other bytes pass unchanged. */
#pragma once

#include "interpose/shared/image/span.h"

enum {
    FILTER_SAMPLE = 16 * 1024
};

/* A block of text may end inside an escape sequence. */
enum escape_state {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_CONTROL_SEQUENCE,
    ESCAPE_COMMAND_STRING
};

/* `start` is the first FILTER_SAMPLE bytes of an input, or all of a shorter one. */
bool filter_is_text(struct span start);
/* Filters the next block in place, and gives its new length. */
size_t filter_apply(enum escape_state *state, char *text, size_t length);
