/* What a format sees of a log: one line at a time, and the state of whoever wrote it. */
#pragma once

#include "tools/model/log_events.h"
#include "tools/readers/logs/input/prefix.h"
#include "tools/readers/logs/match.h"

enum {
    SCAN_PROCESSES = 128,
    SCAN_FOLLOW = 200 /* lines that are looked at after one that may begin a message of several */
};

/* The stack that a process printed before its error; outermost first. */
struct traceback {
    struct arena arena;
    frame_list python, native;
    struct citation own_frame; /* the line of the innermost frame in the job's own code */
    bool has_own_frame, message_given, in_native;
    bool dumping;        /* faulthandler is printing the thread that failed */
    size_t lead, indent; /* of the last frame's line: a prefix that nobody knows, and spaces */
    enum {
        TRACEBACK_BEFORE_SOURCE,
        TRACEBACK_IN_FRAMES,
        TRACEBACK_IN_LISTING, /* IPython and Rich show the lines around each frame */
        TRACEBACK_RAISED,     /* the exception's line is this one, or its message is still to come */
        TRACEBACK_OVER
    } state;
};

/* One process among those whose lines are interleaved. */
struct process_state {
    struct origin origin;
    struct traceback traceback;
    const struct format *owner; /* of the event; NULL when there is none */
    struct log_event event;
    struct arena arena; /* the event's */
    size_t kept_bytes;
    int stage; /* the owner's own; 0 at first */
    uint64_t last_seen;
};

struct scan {
    struct log_events events;
    const char *file;
    uint64_t line, lines_seen;
    const char *text;
    const char *keyword; /* the first in the text, or NULL */
    bool warning;        /* the line was logged as less than an error */
    bool follow;         /* a format wants the next lines, with or without a keyword */
    const struct format *format;
    struct process_state *process;
    size_t process_count;
    struct process_state processes[SCAN_PROCESSES];
};

/* Makes the origin's process the current one. */
void scan_select_process(struct scan *scan, const struct origin *origin);
/* Ends every process's message and traceback. */
void scan_flush(struct scan *scan);

/* Begins an event that cites this line. It is added to the events when the process begins another or falls
 * silent. */
struct log_event *scan_open(struct scan *scan, enum reporter reporter, enum finding_kind kind);
/* The process's event, if the current format began it; else NULL. */
struct log_event *scan_event(struct scan *scan);
void scan_close(struct scan *scan);

/* These keep their results with the event, and stop at a limit. */
const char *scan_keep(struct scan *scan, struct slice slice);
void scan_cite(struct scan *scan, const char *role);
void scan_add_text(struct scan *scan, text_list *list, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void scan_add_frame(struct scan *scan, frame_list *list, struct frame frame);

/* A C++ function's name, demangled and short. It lasts until the next call. */
struct slice scan_function(struct slice symbol);

struct citation scan_citation(const struct scan *scan, struct arena *arena, const char *role);
/* Records a property from this line, unless one of the same weight or more is known. */
void scan_set_property(struct scan *scan, enum property_name name, int weight, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline struct triple scan_triple(const uint64_t *numbers)
{
    return (struct triple){true, (uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]};
}
