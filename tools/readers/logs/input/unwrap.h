/* Gets a job's own lines out of what carried them: JSON lines, a notebook, a Python string, a web page. The
 * JSON is read here and not by a parser, because it may be cut, ill-encoded or larger than memory. */
#pragma once

#include "tools/readers/logs/input/keywords.h"
#include "tools/readers/logs/input/prefix.h"

enum {
    UNWRAP_LONGEST = 32 * 1024,
    UNWRAP_DEPTH = 3
};

struct line_sink {
    const struct keywords *keywords;
    uint64_t number; /* of the line in the file */
    unsigned wanted; /* how many more lines to hand over even without a keyword */
    /* `text` is not empty and has lost its prefixes. */
    void (*take)(struct line_sink *sink, const char *text, const struct origin *origin);
};

/* One layer of wrapping. */
struct layer {
    enum {
        LAYER_BETWEEN,
        LAYER_IN_STRING,
        LAYER_IN_ESCAPE,
        LAYER_AFTER_STRING
    } state;
    bool notebook;
    bool several_lines;   /* in this string, so it is some program's output whatever its key */
    unsigned digits_left; /* of \uNNNN or \xNN */
    uint32_t code, surrogate;
    struct origin origin;
    char key[32];
    size_t length;
    char string[UNWRAP_LONGEST + 8];
    char line[UNWRAP_LONGEST + 8];
};

struct unwrap {
    struct layer layers[UNWRAP_DEPTH + 1];
};

void unwrap_line(struct unwrap *unwrap, struct line_sink *sink, const char *line, size_t length);

/* Of a notebook only the outputs count, not the code and prose. Its bytes may come in any pieces. */
bool unwrap_is_notebook(const char *start, size_t length);
void unwrap_notebook_begin(struct unwrap *unwrap);
void unwrap_notebook(struct unwrap *unwrap, struct line_sink *sink, const char *bytes, size_t length);
