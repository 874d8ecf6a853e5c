/* Any program that reports a GPU's failure in words of its own: a line that speaks of a GPU, and has an
 * error's number or a phrase for it. What is found here is only suspected. */
#include <cuda.h>
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/codes.h"
#include "tools/readers/logs/formats/failure.h"
#include "tools/readers/logs/formats/words.h"

enum {
    MOST_CODES = 8
};

static const struct {
    const char *const *words;
    int code;
    bool needs_call; /* other software says the same too often */
} phrases[] = {
    {ANY_OF("illegal address", "illegal memory access"), CUDA_ERROR_ILLEGAL_ADDRESS, false},
    {ANY_OF("misaligned address", "misaligned memory access"), CUDA_ERROR_MISALIGNED_ADDRESS, false},
    {ANY_OF("illegal instruction"), CUDA_ERROR_ILLEGAL_INSTRUCTION, false},
    {ANY_OF("unspecified launch failure"), CUDA_ERROR_LAUNCH_FAILED, false},
    {ANY_OF("launch timed out", "launch exceeded timeout"), CUDA_ERROR_LAUNCH_TIMEOUT, false},
    {ANY_OF("launch out of resources"), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, false},
    {ANY_OF("no binary for gpu"), CUDA_ERROR_NO_BINARY_FOR_GPU, false},
    {ANY_OF("out of memory", "out of gpu memory", "out of device memory", "cuda oom", "gpu oom"),
     CUDA_ERROR_OUT_OF_MEMORY, false},
    {ANY_OF("invalid value", "invalid argument"), CUDA_ERROR_INVALID_VALUE, true},
    {ANY_OF("invalid context"), CUDA_ERROR_INVALID_CONTEXT, true},
    {ANY_OF("invalid handle"), CUDA_ERROR_INVALID_HANDLE, true},
};

/* Whether the line gives one of the phrases as a fact. A setting or a counter may have the same name. */
static bool states(const char *text, const char *const *words)
{
    struct match found;
    for (; *words; words++) {
        const char *at = words_find(text, ANY_OF(*words));
        if (at && !words_are_hypothetical(text, at) &&
            !match_any(at + strlen(*words),
                       ANY_OF("^=", "^: 0%_", "^: 0,", "^ count: 0", "^ errors: 0", "^ events: 0", "^: False",
                              "^: True"),
                       &found))
            return true;
    }
    return false;
}

/* The host, too, runs out of memory and meets illegal instructions. */
static bool is_the_hosts(const char *text)
{
    return strstr(text, "[Errno") || strstr(text, "CPUAllocator") ||
           words_find(text, ANY_OF("core dumped", "sigill", "sigbus", "signal", "killed", "kill", "cgroup",
                                   "host memory", "cpu memory", "system memory", "ubsan"));
}

static struct log_event *by_phrase(struct scan *scan)
{
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        if ((!phrases[i].needs_call || words_call(scan->text).length) && states(scan->text, phrases[i].words))
            return failure_open_error(scan, errors_by_code(phrases[i].code));
    return NULL;
}

static struct log_event *by_bad_access(struct scan *scan)
{
    const char *text = scan->text;
    bool write = states(text, ANY_OF("out of bounds write")),
         read = states(text, ANY_OF("out of bounds read"));
    if (!write && !read && !states(text, ANY_OF("out of bounds access", "out of bounds memory access")))
        return NULL;
    struct log_event *event = failure_open_as(scan, REPORTER_CHECKER, KIND_OUT_OF_BOUNDS);
    if (!event)
        return NULL;
    event->finding.access = write ? ACCESS_WRITE : read ? ACCESS_READ : ACCESS_UNKNOWN;
    event->finding.kernel.library = status_library_in(text, text + strlen(text));
    if (event->finding.kernel.library)
        scan_add_text(scan, &event->finding.facts, "in %s", event->finding.kernel.library);
    return event;
}

/* Correct jobs meet these: a call at exit, a query of unfinished work, and what was already done. They stay
 * failures where an exception was raised for them. */
static bool is_harmless(const char *text)
{
    return !strstr(text, "RuntimeError: ") &&
           (strcasestr(text, "already") ||
            text_contains_any(text, ANY_OF("shutting down", "Unloading", "DEINITIALIZED", "NotReady",
                                           "NOT_READY", "not ready", "no error", "Program hit ")));
}

static bool is_harmless_code(uint64_t number)
{
    return number == CUDA_ERROR_DEINITIALIZED || number == CUDA_ERROR_NOT_READY ||
           number == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

static struct log_event *open_hint(struct scan *scan, enum finding_kind kind)
{
    struct log_event *event = is_harmless(scan->text) ? NULL : failure_open_as(scan, REPORTER_HINT, kind);
    if (event)
        failure_find_call(scan);
    return event;
}

/* Numbers from 700 are CUDA's wherever a GPU or a kernel is spoken of. Lower ones are as often an errno or an
 * HTTP status, so they need a call or CUDA's own name. */
static struct log_event *by_code(struct scan *scan, struct code code)
{
    const char *text = scan->text, *library = status_library_in(text, code.at);
    const struct cuda_error *error = failure_error_numbered(code.number);
    struct slice call = words_call(text);
    bool is_of_call = call.length && call.start < code.at &&
                      (!memchr(call.start, ',', (size_t)(code.at - call.start)) ||
                       words_find(text, ANY_OF("failed", "returned")));
    bool is_sure = code.is_cudas || is_of_call;
    if (words_are_hypothetical(text, code.at) || (!library && is_harmless_code(code.number)))
        return NULL;
    if (error && code.number >= CUDA_ERROR_ILLEGAL_ADDRESS && (error->sticky || !library))
        return failure_open_error(scan, error);
    if (library && (is_sure || words_find(text, ANY_OF("failed", "failure", "execution error")))) {
        struct status status = status_numbered(library, code.number);
        return failure_open_status(scan, &status);
    }
    if (!is_sure)
        return NULL;
    if (error)
        return failure_open_error(scan, error);
    struct log_event *event = open_hint(scan, KIND_LIBRARY_ERROR);
    if (event)
        scan_add_text(scan, &event->finding.facts, "CUDA error %" PRIu64, code.number);
    return event;
}

static struct log_event *by_codes(struct scan *scan)
{
    struct log_event *event = NULL;
    struct code code = {.at = scan->text};
    for (int i = 0; !event && i < MOST_CODES && codes_next(scan->text, code.at + (i > 0), &code); i++)
        event = by_code(scan, code);
    return event;
}

static bool says_that_call_failed(const char *text, struct slice call)
{
    struct match found;
    return call.length &&
           (match_any(call.start + call.length,
                      ANY_OF("^ failed", "^(%*) failed", "^ returned error", "^(%*) returned error"),
                      &found) ||
            match_any(
                text,
                ANY_OF("ailed call to cu", "ailed in cu", "rror in cu", "rror at cu", "rror calling cu"),
                &found));
}

/* A missing module or a bad value has an exception of its own, and is no failure of the library. */
static bool raises_librarys_failure(const char *text)
{
    struct match found;
    if (!match_any(text,
                   ANY_OF("RuntimeError: ", "InternalError: ", "UnknownError: ", "^~Exception: ", "what(): "),
                   &found))
        return false;
    const char *message = found.end;
    return match(message, "^CUDA %w error", &found) ||
           ((status_library_in(message, message + strlen(message)) || strstr(message, "cutlass") ||
             strstr(message, "GEMM")) &&
            words_find(message, ANY_OF("failed", "failure", "error")) &&
            !words_find(message, ANY_OF("building", "compiling", "version")));
}

/* The line says that something failed, and not how. */
static struct log_event *by_outcome(struct scan *scan)
{
    struct match found;
    const char *text = scan->text;
    struct slice call = words_call(text);
    bool call_failed = says_that_call_failed(text, call);
    if (states(text, ANY_OF("gpu is lost", "fallen off the bus")))
        return failure_open_as(scan, REPORTER_STATUS, KIND_HARDWARE);
    if (states(text, ANY_OF("failed to allocate", "unable to allocate", "cannot allocate",
                            "could not allocate", "bad_alloc")) &&
        !words_find(text, ANY_OF("job", "resources", "node", "nodes", "pod", "gpus")))
        return open_hint(scan, KIND_OUT_OF_MEMORY);
    if (call_failed && match_any(call.start, ANY_OF("^cudaMalloc", "^cuMemAlloc"), &found))
        return open_hint(scan, KIND_OUT_OF_MEMORY);
    if (states(text, ANY_OF("kernel launch failed", "cuda kernel failed", "launch failed in",
                            "error launch failed", "error: launch failed", "kernel execution failed",
                            "failed to launch kernel", "error launching kernel")))
        return open_hint(scan, KIND_LAUNCH_FAILURE);
    bool names_error = match_any(text, ANY_OF("CUDA_ERROR_%c", "cudaError%c"), &found) &&
                       words_find(text, ANY_OF("failed", "failure", "returned"));
    return call_failed || names_error || raises_librarys_failure(text) ? open_hint(scan, KIND_LIBRARY_ERROR)
                                                                       : NULL;
}

/* A job that goes on says so, or is only asking what the machine has. */
static bool goes_on(const char *text)
{
    return words_find(text, ANY_OF("warning", "warn", "info", "debug", "retry", "retrying", "trying",
                                   "falling back", "fallback", "skipping", "ignoring", "ignored", "reducing",
                                   "not a failure")) ||
           text_contains_any(
               text, ANY_OF("cuInit", "GetDeviceCount", "DeviceGetCount", "GetProcAddress", "GetAttribute"));
}

static bool read_line(struct scan *scan)
{
    const char *text = scan->text;
    if (!scan->alarming)
        return false;
    bool of_gpu = scan->of_gpu;
    if ((!of_gpu && !words_find(text, ANY_OF("kernel"))) || words_are_code(text, scan->keyword) ||
        is_the_hosts(text))
        return false;
    struct log_event *event = of_gpu ? by_phrase(scan) : NULL;
    event = event ? event : by_codes(scan);
    event = event || !of_gpu ? event : by_bad_access(scan);
    event = event || !of_gpu ? event : by_outcome(scan);
    if (!event)
        return false;
    event->by_words = event->secondhand = true;
    event->finding.certainty = CERTAINTY_SUSPECTED;
    if (!event->sticky && goes_on(text) && !failure_trace(event)->python.count)
        event->finding.severity = SEVERITY_WARNING;
    return true;
}

const struct format general_format = {NO_KEYWORDS, read_line, true};
