/* A log event is one message about a failure, with the lines that belong to it. The log reader records
 * events, and tools/diagnosis/logs decides which are causes and which only echo one. */
#pragma once

#include "tools/model/finding.h"
#include "tools/text/index.h"

enum {
    LOG_EVENTS_LONGEST_QUOTE = 400, /* the most bytes of a cited line, with its NUL */
    LOG_EVENTS_CLOSEST = 3
};

/* What printed the message. The closer to the fault, the earlier here; the diagnosis compares these values.
 */
enum reporter {
    REPORTER_CUFENCE,
    REPORTER_CHECKER,    /* compute-sanitizer, cuda-gdb or Dr.Jit's debug mode saw the access */
    REPORTER_ASSERTION,  /* a kernel's own assertion */
    REPORTER_KERNEL_LOG, /* an Xid that says what happened */
    REPORTER_CALL,       /* a call returned a CUDA error */
    REPORTER_STATUS,     /* a library's status, or an Xid that only says that something happened */
    REPORTER_HINT,       /* something failed, and the line does not say what: any error near it may be why */
    REPORTER_PEER,       /* a process waited for another, or lost it */
    REPORTER_UNRELATED   /* not the GPU: a launcher's summary, another exception, the host's memory */
};

/* The least and the greatest block or thread among those that failed. */
struct index_range {
    struct triple least, greatest;
};

struct log_event {
    enum reporter reporter;
    struct finding finding;          /* what the lines say; the first citation is the message itself */
    const char *statement;           /* tells it from others of its kind and place: an assertion, a status */
    const char *framework;           /* "Dr.Jit" */
    const char *noticed_by;          /* the call that returned a kernel's fault */
    const char *status;              /* the status as which a library passed the fault on */
    const char *space;               /* "shared" or "local", for an access outside global memory */
    const char *bus;                 /* the PCI address of an Xid's GPU */
    const struct log_event *refused; /* a call that refused its arguments just before the fault */
    uint32_t width;                  /* the access's size in bytes */
    bool sticky;                     /* a kernel faulted, and the process cannot use the GPU again */
    bool secondhand;                 /* quoted in prose or passed on, not printed by the code that failed */
    bool minor;                      /* only a warning if the logs hold a worse failure */
    bool by_words;                   /* no format knows the line; it was recognised by its words */
    bool peer_or_hardware; /* a bad access to another GPU's memory and a hardware error both give it */
    bool timeout;          /* an Xid that says only that something did not answer */
    struct index_range blocks, threads;
    size_t position; /* the order in which events began, over all logs */
};

/* A fact about the job's machine or software, and the line that states it. */
struct property {
    const char *value;
    int weight; /* how reliable the line is; a higher weight replaces the value */
    struct citation citation;
};

enum property_name {
    PROPERTY_GPU_MODEL,
    PROPERTY_CAPABILITY, /* "90" */
    PROPERTY_TOOLKIT,    /* the toolkit that the framework was built with */
    PROPERTY_COMPILER,   /* the toolkit that is installed */
    PROPERTY_CUDNN,
    PROPERTY_BLOCKING,  /* CUDA_LAUNCH_BLOCKING=1 */
    PROPERTY_UNPRINTED, /* errors that compute-sanitizer counted but did not print */
    PROPERTY_DEVICE,    /* the device that the job selected, unless it is 0 */
    PROPERTY_COUNT
};

/* A line that speaks of a failure, and that no format took. */
struct close_line {
    int closeness; /* 0 for an unused entry */
    size_t position;
    const char *file;
    uint64_t line;
    char text[LOG_EVENTS_LONGEST_QUOTE];
};

struct log_events {
    struct report *report;
    LIST(struct log_event *) all;
    struct property properties[PROPERTY_COUNT];
    struct close_line closest[LOG_EVENTS_CLOSEST];
    uint64_t dropped; /* events past the limit of their reporter and kind */
    unsigned kept[REPORTER_UNRELATED + 1][KIND_COUNT];
    struct index index; /* finds a repeated event, and a process that an event lists already */
    size_t processes;
};

/* Copies `incoming` into the report's arena, or folds it into an earlier one like it. Memory stays bounded:
 * past a limit for each reporter and kind, different events are only counted. */
void log_events_add(struct log_events *events, const struct log_event *incoming);
/* Adds a process to those that an event was seen in, once. */
void log_events_add_process(struct log_events *events, struct log_event *event, struct process_facts process);
void log_events_release(struct log_events *events);

const struct citation *log_events_message(const struct log_event *event);
bool log_events_is_xid(const struct log_event *event);
bool log_events_is_drjits(const struct log_event *event);
/* An invalid value or handle, which nearly any call may return. */
bool log_events_is_bad_argument(const struct log_event *event);
frame_list log_events_copy_frames(struct arena *arena, const struct frame *frames, size_t count);
