#include "tools/readers/logs/formats/failure.h"

#include <cuda.h>
#include <string.h>

#include "tools/readers/logs/formats/words.h"

enum {
    SHORTEST_CUT_MESSAGE = 8,
    MOST_FRAMES = 64
};

/* These parts identify a message that is cut, wrapped or reworded by a framework. */
static const struct {
    const char *words;
    int code;
} paraphrases[] = {
    {"llegal memory access was", CUDA_ERROR_ILLEGAL_ADDRESS},
    {"n illegal memory access", CUDA_ERROR_ILLEGAL_ADDRESS},
    {"illegal instruction was", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {"device-side assert trig", CUDA_ERROR_ASSERT},
    {"o kernel image is availab", CUDA_ERROR_NO_BINARY_FOR_GPU},
    {"uncorrectable ECC error", CUDA_ERROR_ECC_UNCORRECTABLE},
    {"CUDA out of memory", CUDA_ERROR_OUT_OF_MEMORY},
};

/* The error whose message a cut or wrapped line begins; NULL if several begin so. */
static const struct cuda_error *begun_in(const char *text)
{
    struct match found;
    const struct cuda_error *error, *begun = NULL;
    if (!match(text, "CUDA error: ", &found))
        return NULL;
    size_t length = strspn(found.end, "abcdefghijklmnopqrstuvwxyz- ");
    while (length && found.end[length - 1] == ' ')
        length--;
    for (size_t i = 0; length >= SHORTEST_CUT_MESSAGE && (error = errors_at(i)); i++) {
        if (strncmp(error->message, found.end, length) != 0)
            continue;
        if (begun)
            return NULL;
        begun = error;
    }
    return begun;
}

/* CUDA 10.1 renumbered the runtime's errors, and old logs have the old numbers. */
const struct cuda_error *failure_error_numbered(uint64_t code)
{
    return errors_by_code(code == 77   ? 700
                          : code == 59 ? 710
                          : code == 74 ? 716
                          : code == 73 ? 715
                                       : (int64_t)code);
}

static bool is_about_cuda(const char *text, const char *message)
{
    static const char *const subjects[] = {"cuda", "gpu", "thrust", "cub ", "kernel launch", "nccl"};
    if (!strcasestr(text, "err") && !strcasestr(text, "fail") && !strcasestr(text, "assert") &&
        !strcasestr(text, "exception") && !strcasestr(text, "check"))
        return false;
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
        const char *subject = strcasestr(text, subjects[i]);
        if (subject && subject < message && !strstr(text, "[Errno"))
            return true;
    }
    return false;
}

/* A short message such as "invalid argument" also comes from other software, so the line must name CUDA. */
static bool needs_context(const struct cuda_error *error, const char *text)
{
    return !strstr(text, error->name) && !strstr(text, error->runtime_name) && strlen(error->message) < 24 &&
           !strstr(error->message, "device");
}

static const struct cuda_error *error_in(const char *text, bool about_cuda)
{
    struct match found;
    const struct cuda_error *error = errors_in_text(text);
    if (error &&
        (about_cuda || !needs_context(error, text) || is_about_cuda(text, strstr(text, error->message))))
        return error;
    for (size_t i = 0; i < sizeof paraphrases / sizeof *paraphrases; i++)
        if (strstr(text, paraphrases[i].words))
            return errors_by_code(paraphrases[i].code);
    if (match_any(text,
                  ANY_OF("CUDA error~%u", "CUDA error:~%u", "CUDA error~(%u)", "CUDA Error:~%u",
                         "Cuda error~%u", "^cuda error~%u", " cuda error~%u", "cuda runtime error (%u)",
                         "Cuda failure %u", "API error %u", "CUDA error code~%u", "Program hit error %u"),
                  &found) &&
        (found.numbers[0] > CUDA_ERROR_OUT_OF_MEMORY || about_cuda) &&
        !match(found.end, "^.%d", &(struct match){0}))
        return failure_error_numbered(found.numbers[0]);
    return begun_in(text);
}

static bool reports_nothing(const struct scan *scan)
{
    return words_are_code(scan->text, scan->keyword) || words_are_hypothetical(scan->text, scan->keyword);
}

static bool is_first_hand(const char *text)
{
    struct match found;
    return match_any(text,
                     ANY_OF("Error: ", "Exception: ", "what():", "^~CUDA error", "^~===", ": CUDA_ERROR_",
                            "^~Critical ", ".cu:%d", ".cpp:%d", ".cc:%d", ".h:%d"),
                     &found) &&
           !match_any(text, ANY_OF("^~#", "`%*Error: ", "watchdog thread terminated", "^~**"), &found);
}

struct trace *failure_trace(struct log_event *event)
{
    return &event->finding.traces[event->sticky ? TRACE_NOTICED : TRACE_LAUNCHED];
}

static frame_list innermost_first(struct arena *arena, frame_list frames)
{
    size_t count = frames.count < MOST_FRAMES ? frames.count : MOST_FRAMES;
    frame_list copy =
        count ? log_events_copy_frames(arena, frames.items + frames.count - count, count) : frames;
    for (size_t i = 0; i < count / 2; i++) {
        struct frame outer = copy.items[i];
        copy.items[i] = copy.items[count - 1 - i];
        copy.items[count - 1 - i] = outer;
    }
    return copy;
}

static void take_traceback(struct process_state *process)
{
    struct traceback *traceback = &process->traceback;
    struct trace *trace = failure_trace(&process->event);
    struct citation frame = traceback->own_frame;
    if (traceback->state == TRACEBACK_OVER)
        return;
    traceback->state = TRACEBACK_OVER;
    trace->python = innermost_first(&process->arena, traceback->python);
    trace->native = innermost_first(&process->arena, traceback->native);
    frame.text = arena_copy(&process->arena, frame.text);
    if (frame.text)
        *LIST_ADD(&process->arena, &process->event.finding.citations) = frame;
}

/* Programs that cannot pin memory go on with pageable memory. */
static bool is_survived(const struct scan *scan)
{
    return scan->warning ||
           text_contains_any(scan->text, ANY_OF("Warning: ", "warning: ", "of pinned memory: "));
}

static struct log_event *open_event(struct scan *scan, enum reporter reporter, enum finding_kind kind,
                                    bool sticky)
{
    struct match found;
    struct log_event *event = scan_open(scan, reporter, kind);
    event->sticky = sticky;
    take_traceback(scan->process);
    event->secondhand = !failure_trace(event)->python.count && !is_first_hand(scan->text);
    if (!event->finding.process.rank.known && match(scan->text, "Rank %u]", &found))
        event->finding.process.rank = KNOWN(found.numbers[0]);
    if (match_any(scan->text, ANY_OF(" GPU=%u", "GPU #%u"), &found))
        event->finding.process.gpu = KNOWN(found.numbers[0]);
    if (!sticky && is_survived(scan) && !failure_trace(event)->python.count)
        event->finding.severity = SEVERITY_WARNING;
    return event;
}

struct log_event *failure_open_as(struct scan *scan, enum reporter reporter, enum finding_kind kind)
{
    return reports_nothing(scan) ? NULL : open_event(scan, reporter, kind, false);
}

/* An invalid value or handle is an invalid launch only when a launch was refused. */
void failure_returned_by(struct scan *scan, struct slice call)
{
    struct log_event *event = &scan->process->event;
    struct finding *finding = &event->finding;
    /* It only passes on what an earlier call, which it does not name, has left. */
    if (!event->sticky && memmem(call.start, call.length, "LastError", 9))
        return;
    *(event->sticky ? &event->noticed_by : &finding->call) = scan_keep(scan, call);
    if (log_events_is_bad_argument(event) && finding->call && !strcasestr(finding->call, "launch"))
        finding->kind = strstr(finding->call, "Free") ? KIND_INVALID_FREE : KIND_LIBRARY_ERROR;
}

void failure_checked_at(struct scan *scan, struct slice file, uint64_t line)
{
    scan_add_frame(scan, &failure_trace(&scan->process->event)->native,
                   (struct frame){.file = scan_keep(scan, file), .line = (uint32_t)line});
}

void failure_find_call(struct scan *scan)
{
    struct slice call = words_call(scan->text);
    if (call.length)
        failure_returned_by(scan, call);
}

struct log_event *failure_open_error(struct scan *scan, const struct cuda_error *error)
{
    /* Whatever fails during a capture makes the later calls in it return this. */
    bool follows = error->code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    struct log_event *event =
        open_event(scan, follows ? REPORTER_HINT : REPORTER_CALL, error->kind, error->sticky);
    event->finding.error = KNOWN(error->code);
    event->peer_or_hardware = error->code == ERRORS_CONTAINED;
    if (event->peer_or_hardware)
        event->finding.certainty = CERTAINTY_SUSPECTED;
    /* TensorFlow and XLA print this, and go on with the CPU. */
    if (!strstr(scan->text, "Error: ") &&
        (strstr(scan->text, "call to cuInit") ||
         (error->code == CUDA_ERROR_NO_DEVICE && strstr(scan->text, "cuInit"))))
        event->finding.severity = SEVERITY_WARNING;
    failure_find_call(scan);
    return event;
}

struct log_event *failure_open_status(struct scan *scan, const struct status *status)
{
    struct log_event *event = open_event(scan, REPORTER_STATUS, status->kind, false);
    event->statement = scan_keep(scan, (struct slice){status->name, strlen(status->name)});
    event->finding.kernel.library = status->library;
    scan_add_text(scan, &event->finding.facts, "%s returned %s", status->library, status->name);
    *LIST_ADD(&scan->process->arena, &event->finding.details) =
        (struct detail){"status", .text = event->statement};
    failure_find_call(scan);
    return event;
}

struct log_event *failure_open(struct scan *scan, const char *framework)
{
    struct status status;
    const struct cuda_error *error = error_in(scan->text, framework != NULL);
    if ((!error && !status_in(scan->text, &status)) || reports_nothing(scan))
        return NULL;
    struct log_event *event = error ? failure_open_error(scan, error) : failure_open_status(scan, &status);
    event->framework = framework;
    return event;
}
