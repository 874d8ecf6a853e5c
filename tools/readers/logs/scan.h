/* What a format sees of a log: one line at a time, and the state of whoever wrote it. */
#pragma once

#include "tools/model/sightings.h"
#include "tools/readers/logs/input/prefix.h"
#include "tools/readers/logs/match.h"

enum {
    SCAN_VOICES = 128,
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
struct voice {
    struct speaker speaker;
    struct traceback traceback;
    const struct format *owner; /* of the draft; NULL when there is none */
    struct sighting draft;
    struct arena arena; /* the draft's */
    size_t kept_bytes;
    int stage; /* the owner's own; 0 at first */
    uint64_t heard;
};

struct scan {
    struct sightings sightings;
    const char *file;
    uint64_t line, lines_heard;
    const char *text;
    const char *cue; /* the first in the text, or NULL */
    bool warning;    /* the line was logged as less than an error */
    bool follow;     /* a format wants the next lines, with or without a cue */
    const struct format *format;
    struct voice *voice;
    size_t voice_count;
    struct voice voices[SCAN_VOICES];
};

/* Makes the speaker's voice the current one. */
void scan_listen(struct scan *scan, const struct speaker *speaker);
/* Ends every voice's message and traceback. */
void scan_silence(struct scan *scan);

/* Begins a draft that cites this line. It is added to the sightings when the voice begins another or falls
 * silent. */
struct sighting *scan_open(struct scan *scan, enum witness witness, enum finding_kind kind);
/* The voice's draft, if the current format began it; else NULL. */
struct sighting *scan_draft(struct scan *scan);
void scan_close(struct scan *scan);

/* These keep their results with the draft, and stop at a limit. */
const char *scan_keep(struct scan *scan, struct slice slice);
void scan_cite(struct scan *scan, const char *role);
void scan_say(struct scan *scan, text_list *list, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void scan_add_frame(struct scan *scan, frame_list *list, struct frame frame);

/* A C++ function's name, demangled and short. It lasts until the next call. */
struct slice scan_function(struct slice symbol);

struct citation scan_citation(const struct scan *scan, struct arena *arena, const char *role);
/* Records a setting from this line, unless one of the same weight or more is known. */
void scan_set(struct scan *scan, enum setting_name name, int weight, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline struct triple scan_triple(const uint64_t *numbers)
{
    return (struct triple){true, (uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]};
}
