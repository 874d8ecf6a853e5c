/* What a format sees of a log: the current line, and the state of the process that wrote it. The lines of
 * several processes may be interleaved, so each has its own traceback and at most one open event. */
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
    bool has_own_frame;
    bool message_given; /* the exception's line had its message, so the next line ends the traceback */
    bool in_native;     /* Paddle is printing its C++ stack */
    bool dumping;       /* faulthandler is printing the thread that failed */
    size_t lead;        /* the length of an unrecognised prefix on the last frame's line */
    size_t indent;      /* the spaces after that prefix */
    enum {
        TRACEBACK_BEFORE_SOURCE,
        TRACEBACK_IN_FRAMES,
        TRACEBACK_IN_LISTING, /* IPython and Rich show the lines around each frame */
        TRACEBACK_RAISED,     /* the exception's line is this one, or its message is still to come */
        TRACEBACK_OVER
    } state;
};

struct process_state {
    struct origin origin;
    struct traceback traceback;
    const struct format *owner; /* the format that opened the event; NULL when none is open */
    struct log_event event;
    struct arena arena; /* holds the event's texts and lists */
    size_t kept_bytes;
    bool tentative;     /* the event is dropped unless a later line bears it out */
    int stage;          /* free for the owner to track its place in a message; 0 in a new event */
    uint64_t last_seen; /* when all entries are taken, the one longest unseen is reused */
};

struct scan {
    struct log_events events;
    const char *file;
    uint64_t line, lines_seen;
    const char *text;
    const char *keyword;       /* the first in the text, or NULL */
    bool warning;              /* the line was logged as less than an error */
    bool alarming;             /* it was logged as an error, or has a word such as "failed" */
    bool of_gpu;               /* it is alarming, and speaks of a GPU */
    bool has_sanitizer_record; /* the logs so far have one, even if it is of no failure */
    bool follow;               /* a format wants the next lines, with or without a keyword */
    const struct format *format;
    struct process_state *process;
    size_t process_count;
    struct process_state processes[SCAN_PROCESSES];
};

/* Points scan->process at the process that a line's prefixes name. */
void scan_select_process(struct scan *scan, const struct origin *origin);
/* Closes every process's event and forgets its traceback. */
void scan_flush(struct scan *scan);

/* Opens an event that cites this line. It joins scan->events when it is closed: by scan_close, by the
 * process's next event, or by scan_flush. */
struct log_event *scan_open(struct scan *scan, enum reporter reporter, enum finding_kind kind);
/* The process's open event, if the current format opened it; else NULL. */
struct log_event *scan_event(struct scan *scan);
void scan_close(struct scan *scan);

/* These allocate from the open event's arena. Each stops at a limit, so that no log can exhaust memory. */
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
