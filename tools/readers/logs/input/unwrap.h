/* Gets a job's own lines out of the strings that carry them: in JSON lines, a notebook or a Python repr.
 * Jansson is given one line of a string at a time and never a whole document, which may be cut short or
 * larger than memory, and whose line numbers the citations need. */
#pragma once

#include "tools/readers/logs/input/keywords.h"
#include "tools/readers/logs/input/prefix.h"

enum {
    UNWRAP_LONGEST = 32 * 1024 /* bytes of a line that are looked at together */
};

struct line_sink {
    const struct keywords *keywords;
    uint64_t number; /* of the line in the file */
    unsigned wanted; /* how many more lines to hand over even without a keyword */
    /* `text` is not empty and has lost its prefixes. */
    void (*take)(struct line_sink *sink, const char *text, const struct origin *origin);
};

/* The state of reading the strings in one record or notebook. */
struct wrapper {
    enum {
        WRAPPER_JSON,
        WRAPPER_NOTEBOOK, /* only the cells' outputs count, not their code and prose */
        WRAPPER_STRING    /* the whole line is taken as the inside of one string */
    } kind;
    struct line_sink *sink;
    struct origin origin;
    int depth; /* how many wrappers are around this one's lines */
    bool in_string;
    bool multiline; /* the string has a line break, so it is some program's output whatever its key */
    char key[32];
};

/* Hands the line to the sink or, if it is a wrapper, the lines in it. `length` is at most UNWRAP_LONGEST. */
void unwrap_line(struct line_sink *sink, const char *line, size_t length);

bool unwrap_is_notebook(const char *start, size_t length);
/* Hands over the strings' lines that begin before `limit`, and gives the first byte that is left. */
const char *unwrap_strings(struct wrapper *wrapper, const char *at, const char *limit, const char *end);
