/* C++ stacks: PyTorch's, which follow the error (c10/util/Backtrace.cpp), and Paddle's, which precede it. */
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

enum {
    MOST_FRAMES = 128
};

static bool is_error_machinery(struct slice function)
{
    return text_contains_any(function.start,
                             ANY_OF("Error::Error", "c10_cuda_check", "torchCheckFail", "EnforceNotMet",
                                    "GetCurrentTraceBackString", "GetTraceBackString", "<unknown"));
}

static bool read_pytorch_frame(struct scan *scan)
{
    struct match found;
    struct process_state *process = scan->process;
    if (!match(scan->text, "frame #%u: %s + 0x%x (%p in %s)", &found))
        return false;
    scan->follow = true;
    if (!process->owner || process->event.reporter < REPORTER_CALL ||
        process->event.reporter >= REPORTER_PEER)
        return true;
    frame_list *frames = &failure_trace(&process->event)->native;
    struct slice function = scan_function(found.texts[0]);
    if (strstr(scan->text, "<unknown function>") && frames->count)
        scan_add_frame(scan, frames,
                       (struct frame){.module = scan_keep(scan, found.texts[2]), .offset = found.numbers[1]});
    else if (!is_error_machinery(function))
        scan_add_frame(scan, frames, (struct frame){.function = scan_keep(scan, function)});
    return true;
}

static bool read_paddle_frame(struct scan *scan)
{
    struct match found;
    struct traceback *traceback = &scan->process->traceback;
    if (text_contains_any(scan->text, ANY_OF("C++ Traceback (most", "C++ Call Stacks"))) {
        if (traceback->state == TRACEBACK_OVER) {
            arena_release(&traceback->arena);
            *traceback = (struct traceback){0};
        }
        traceback->state = TRACEBACK_RAISED;
        traceback->message_given = false;
        traceback->in_native = scan->follow = true;
        return true;
    }
    if (strstr(scan->text, "Error Message Summary"))
        traceback->in_native = false;
    if (!traceback->in_native || !match(scan->text, "^%d %s$", &found))
        return false;
    struct slice function = scan_function(found.texts[0]);
    if (traceback->native.count < MOST_FRAMES && !is_error_machinery(function))
        LIST_ADD(&traceback->arena, &traceback->native)->function =
            arena_copy(&traceback->arena, function.start);
    return true;
}

static bool read_line(struct scan *scan)
{
    return read_pytorch_frame(scan) || read_paddle_frame(scan);
}

const struct format native_format = {ANY_OF("C++ Traceback", "C++ Call Stacks"), read_line, true};
