/* What a report says. Readers and diagnosis fill it in; renderers only print it. Every string lives in the
 * report's arena and may hold any bytes: making it safe to show is the renderers' job. NULL, 0 and a false
 * `known` mean "not known". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/buffer_facts.h"
#include "tools/model/job_end.h"
#include "tools/model/stack.h"

/* enumerator, name in JSON, name in a headline, rank as a root cause (lower explains higher) */
#define FINDING_KINDS(X)                                                         \
    X(KIND_HARDWARE, "hardware", "hardware error", 0)                            \
    X(KIND_WRONG_DEVICE, "wrong-device", "wrong device", 1)                      \
    X(KIND_NO_KERNEL_IMAGE, "no-kernel-image", "no code for this GPU", 1)        \
    X(KIND_OUT_OF_BOUNDS, "out-of-bounds", "out-of-bounds", 1)                   \
    X(KIND_USE_AFTER_FREE, "use-after-free", "use-after-free", 1)                \
    X(KIND_UNINITIALIZED, "uninitialized", "read of uninitialized memory", 1)    \
    X(KIND_RACE, "race", "race", 1)                                              \
    X(KIND_BARRIER, "barrier-error", "barrier error", 1)                         \
    X(KIND_INVALID_FREE, "invalid-free", "invalid free", 1)                      \
    X(KIND_HOST_POINTER, "host-pointer", "host pointer", 1)                      \
    X(KIND_DEVICE_ASSERT, "device-assert", "failed assertion", 1)                \
    X(KIND_MISALIGNED, "misaligned", "misaligned", 1)                            \
    X(KIND_ILLEGAL_INSTRUCTION, "illegal-instruction", "illegal instruction", 1) \
    X(KIND_ILLEGAL_ADDRESS, "illegal-address", "illegal address", 1)             \
    X(KIND_LAUNCH_FAILURE, "launch-failure", "launch failure", 1)                \
    X(KIND_INVALID_LAUNCH, "invalid-launch", "invalid launch", 2)                \
    X(KIND_FAILED_CAPTURE, "failed-capture", "failed graph capture", 2)          \
    X(KIND_OUT_OF_MEMORY, "out-of-memory", "out of memory", 2)                   \
    X(KIND_LIBRARY_ERROR, "library-error", "library error", 3)                   \
    X(KIND_HANG, "hang", "hang", 4)                                              \
    X(KIND_LEAK, "leak", "leak", 5)

enum finding_kind {
#define X(enumerator, name, title, rank) enumerator,
    FINDING_KINDS(X)
#undef X
    KIND_COUNT
};

enum {
    FAULT_PAGE = 4096 /* the GPU reports a faulting address only to a page of this size */
};

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING
};
enum certainty {
    CERTAINTY_SUSPECTED,
    CERTAINTY_OBSERVED,
    CERTAINTY_CONFIRMED
};
enum access {
    ACCESS_UNKNOWN,
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC
};

struct triple {
    bool known;
    uint32_t x, y, z;
};

typedef LIST(const char *) text_list;

/* enumerator, key in JSON (the launch's frames stand in the finding itself), label in text. The first that
 * a finding has gives the line of its summary. */
#define TRACE_ROLES(X)                              \
    X(TRACE_FORWARD, "forward", "forward at")       \
    X(TRACE_CAPTURED, "captured", "captured at")    \
    X(TRACE_LAUNCHED, NULL, "launched at")          \
    X(TRACE_ALLOCATED, "allocated", "allocated at") \
    X(TRACE_FREED, "freed", "freed at")             \
    X(TRACE_SELECTED, "selected", "selected at")    \
    X(TRACE_NOTICED, "noticed", "noticed at")

enum trace_role {
#define X(enumerator, key, label) enumerator,
    TRACE_ROLES(X)
#undef X
    TRACE_COUNT
};

struct kernel_facts {
    const char *name;       /* demangled, in full */
    const char *short_name; /* for a headline */
    const char *library, *library_version;
    const char *toolkit; /* "11.8" */
    const char *runs_as; /* "native" or "ptx" */
    text_list built_for; /* "sm_80", "compute_80" */
    struct triple grid, block_size;
    struct triple block, thread; /* which one faulted */
    struct maybe offset;         /* of the faulting instruction */
    const char *file;            /* and its source, with `line` */
    uint32_t line;
};

/* The process and GPU that a finding is about. */
struct process_facts {
    const char *host, *gpu_model;
    struct maybe pid, rank, gpu;
};

/* A launch or a buffer that may be involved, when the evidence does not single one out. */
struct candidate {
    const char *description; /* one line */
    const char *kernel;
    struct buffer_facts buffer;
    struct trace trace;
};

/* Another buffer that the kernel was given. */
struct finding_argument {
    struct buffer_facts buffer;
    const char *last_work; /* the operator, kernel or copy that was given it last before; or NULL */
    struct trace last_given;
    bool is_new;        /* it was allocated for this launch */
    bool outside_graph; /* the nodes before the kernel are not on record, and may have been given it since */
};

/* A line of an input that a claim rests on. */
struct citation {
    const char *file;
    uint64_t line;
    const char *role; /* "cause", "echo" or "context" */
    const char *text;
};

/* A further field of the finding's JSON object; `text`, or else `number`. */
struct detail {
    const char *key, *text;
    int64_t number;
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    enum certainty certainty;
    enum access access;
    const char *call; /* the driver or library call at fault, when no kernel is */
    struct kernel_facts kernel;
    struct buffer_facts buffer;
    struct process_facts process;
    struct {
        uint64_t launch, node;
    } blamed; /* the journal's own numbers of that work; 0 for none */
    struct maybe address, pc, distance, reach;
    struct maybe error; /* the driver's code */
    LIST(uint32_t) tiles;
    struct trace traces[TRACE_COUNT];
    LIST(struct candidate) candidates;       /* likeliest first */
    LIST(struct finding_argument) arguments; /* the likeliest indices first */
    LIST(struct citation) citations;
    LIST(struct detail) details;
    text_list facts;          /* what happened; stands above the traces */
    text_list notes;          /* what it means and how we know; stands below them */
    text_list next;           /* what to do or run */
    const char *suppress;     /* the line that silences it */
    const char *suppress_too; /* another that does: its place is the one that the library gave */
    const char *source;       /* the journal, dump or log that it came from */
    uint64_t count;           /* occurrences */
    uint64_t time;            /* nanoseconds since the epoch; orders findings of one rank as a cause */
    bool shown;               /* the job has printed it already */
    bool victim;              /* it may only be the result of another process's failure */
    LIST(struct process_facts) also_in; /* other processes with the same finding */
};

/* A sort of memory that was not checked. */
struct unchecked {
    const char *what;
    uint64_t count; /* 0 where it cannot be counted */
};

struct coverage {
    bool known;
    uint64_t launches, guarded, redzoned, unchecked;
    LIST(struct unchecked) not_checked;
    /* Among the report's notes: those that say only how things were checked, and those that say what was
     * given up. */
    text_list routine, limits;
};

struct report {
    struct arena arena;
    LIST(struct finding *) findings;
    struct coverage coverage;
    text_list notes; /* about the inputs, or about what could not be seen */
    /* Processes that only waited for, or died with, the first finding's. */
    LIST(struct process_facts) victims;
    bool has_version_elsewhere; /* the job's output has had a report, or will get a summary */
    bool partial;               /* an input was cut or damaged */
    /* These two are set by `cufence run` alone. */
    const struct job_end *job;
    text_list lost_workers; /* a line for each other process of the job whose journal breaks off */
};

/* Adds an error finding that occurred once. */
struct finding *finding_add(struct report *report, enum finding_kind kind, enum certainty certainty);
/* Appends a line to one of the report's or a finding's lists. */
void finding_add_line(struct report *report, text_list *list, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void finding_detail(struct report *report, struct finding *finding, struct detail detail);

/* NULL if the finding has none with that key. */
const struct detail *finding_find_detail(const struct finding *finding, const char *key);
bool finding_has_detail(const struct finding *finding, const char *key, const char *text);
bool finding_any_error(const struct report *report);

const char *finding_kind_name(enum finding_kind kind);
const char *finding_kind_title(enum finding_kind kind);
int finding_kind_rank(enum finding_kind kind);
/* NULL for ACCESS_UNKNOWN. */
const char *finding_access_name(enum access access);
const char *finding_certainty_name(enum certainty certainty);
