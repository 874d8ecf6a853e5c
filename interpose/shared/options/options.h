/* Every option, once. Each is both CUFENCE_NAME and --name. The library and the command share this. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* name, default, values (a choice lists its words in the order of its enum), parser, help */
#define OPTIONS(X)                                                                                           \
    X(mode, "guard", "guard|strict|record", choice,                                                          \
      "strict also scans after every launch and fills fresh memory with NaNs; record leaves memory and "     \
      "pools alone")                                                                                         \
    X(pools, "replace", "replace|uncached|keep", choice,                                                     \
      "what to do with a framework's tensor pool: give each tensor a buffer in stream order, turn the "      \
      "pool off for one cuMemAlloc each, or leave it alone")                                                 \
    X(guard, "auto", "after|before|none|auto", choice,                                                       \
      "which edge of a buffer meets unmapped addresses; auto is after, and now and then before in a loop; "  \
      "none uses the driver's memory, with redzones only")                                                   \
    X(align, "auto", "auto|POWER_OF_TWO", alignment,                                                         \
      "alignment of buffers; auto is 512, 256 for Paddle's tensors, 128 for Dr.Jit's arrays and 16 for "     \
      "PyTorch's tensors. A read inside the slack goes unseen")                                              \
    X(budget, "auto", "auto|PERCENT%|SIZE", share,                                                           \
      "device memory for page rounding and quarantine, such as 5% or 2G; past it, small buffers get "        \
      "redzones only. auto guards a few buffers of each size and line, and gives up guards for speed on a "  \
      "full GPU")                                                                                            \
    X(fill, "auto", "auto|nan|zero|off", choice,                                                             \
      "what fresh device memory holds; nan is also a huge index, and auto is nan in strict mode and else "   \
      "off")                                                                                                 \
    X(poison, "all", "all|FIRST-LAST", range,                                                                \
      "the allocation sites that --fill nan applies to, by the numbers that hunt bisects; others get zeros") \
    X(core, "auto", "auto|on|off", choice,                                                                   \
      "GPU core dumps; auto takes one only where nothing else gives the faulting address")                   \
    X(evidence, "events,record,kernel-log", "marks,record,kernel-log,events", set,                           \
      "the sources of evidence to use after a fault, or none. events or marks name the launch; marks are "   \
      "slower, and need no poller")                                                                          \
    X(capture, "", "PATTERN", path,                                                                          \
      "save the buffers of kernels whose symbol holds this shell pattern before each launch, for confirm; "  \
      "slow, and the files hold the job's data")                                                             \
    X(suppress, "", "FILE", path,                                                                            \
      "known faults, one line each as a report prints it; their buffers get padding, so the job goes on")    \
    X(hang, "off", "off|SECONDS", seconds, "report a stream that makes no progress for this long")           \
    X(leaks, "off", "off|on", choice, "report buffers that are never freed, by allocating line")             \
    X(frames, "short", "short|all", choice, "how much of each stack a report prints")                        \
    X(dir, "cufence-logs", "FOLDER", path, "where journals go")                                              \
    X(exitcode, "66", "0..255", status,                                                                      \
      "the status of a job that would have exited 0 but has an error finding")

enum {
    MODE_GUARD,
    MODE_STRICT,
    MODE_RECORD
};
enum {
    POOLS_REPLACE,
    POOLS_UNCACHED,
    POOLS_KEEP
};
enum {
    GUARD_AFTER,
    GUARD_BEFORE,
    GUARD_NONE,
    GUARD_AUTO
};
enum {
    FILL_AUTO,
    FILL_NAN,
    FILL_ZERO,
    FILL_OFF
};
/* Repeated, this is a NaN in every float format, and a huge positive index. */
#define OPTIONS_NAN_HALF UINT16_C(0x7fff)
enum {
    CORE_AUTO,
    CORE_ON,
    CORE_OFF
};
enum {
    EVIDENCE_MARKS = 1,
    EVIDENCE_RECORD = 2,
    EVIDENCE_KERNEL_LOG = 4,
    EVIDENCE_EVENTS = 8
};

typedef unsigned option_choice, option_set, option_status;
typedef uint64_t option_alignment; /* 0 for auto */
typedef double option_seconds;     /* 0 for off */
typedef char option_path[PATH_MAX];
typedef struct {
    bool automatic;
    double percent;
    uint64_t bytes;
} option_share;
typedef struct {
    uint32_t first, last;
} option_range;

struct options {
#define X(name, initial, values, parser, help) option_##parser name;
    OPTIONS(X)
#undef X
};

/* Never FILL_AUTO. */
static inline option_choice options_fill(const struct options *options)
{
    return options->fill != FILL_AUTO ? options->fill : options->mode == MODE_STRICT ? FILL_NAN : FILL_OFF;
}

struct option_row {
    const char *name, *initial, *values, *help;
    bool (*parse)(const struct option_row *row, const char *text, void *field);
    size_t offset;
};
extern const struct option_row option_rows[];
extern const size_t option_row_count;

/* `cufence run` marks its jobs with this variable. It is not an option. */
#define OPTIONS_RUN_VARIABLE "CUFENCE_RUN"

struct option_error {
    char text[400];
};

/* Sets the option that a flag ("--mode") or a variable ("CUFENCE_MODE") names. On failure the option keeps
 * its value, and the error names the nearest right word. */
const struct option_row *options_find(const char *spelling, struct option_error *error);
bool options_set(struct options *options, const struct option_row *row, const char *spelling,
                 const char *text, struct option_error *error);
/* The defaults, then the environment. Calls `complain` for each wrong variable, and returns whether all were
 * harmless: those are the ones that resemble no option, such as a site's own CUFENCE_HOME. */
bool options_load(struct options *options, void (*complain)(const char *message, bool harmless));
/* "CUFENCE_MODE" */
void options_variable(const struct option_row *row, char *name, size_t size);
/* "4096", "64K", "1.5G", "2GiB" */
bool options_parse_size(const char *text, uint64_t *bytes);
