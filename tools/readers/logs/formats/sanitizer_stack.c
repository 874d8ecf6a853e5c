#include "tools/readers/logs/formats/sanitizer_stack.h"

#include <string.h>

#include "interpose/shared/ownership.h"
#include "tools/readers/logs/formats/failure.h"
#include "tools/text/text.h"

/* Dozens of interpreter frames stand between the launch and the Python frames. */
enum {
    MOST_NATIVE = 12
};

static struct trace *current_trace(struct scan *scan, struct log_event *event)
{
    return event->reporter == REPORTER_CHECKER ? &event->finding.traces[scan->process->stage]
                                               : failure_trace(event);
}

/* A kernel belongs to the vendor library that launched it, and the file's name has the version. */
static void read_module(struct scan *scan, struct log_event *event, const char *path)
{
    struct kernel_facts *kernel = &event->finding.kernel;
    frame_list *frames = &current_trace(scan, event)->native;
    struct frame *last = frames->count ? &frames->items[frames->count - 1] : NULL;
    const char *name = text_file_name(path), *version = strstr(name, ".so.");
    if (last && !last->module && !last->file)
        last->module = scan_keep(scan, (struct slice){name, strlen(name)});
    if (kernel->library || event->reporter != REPORTER_CHECKER || scan->process->stage != TRACE_LAUNCHED ||
        !ownership_is_vendor_library(name))
        return;
    kernel->library = scan_keep(scan, (struct slice){name, strlen(name)});
    kernel->library_version =
        version ? scan_keep(scan, (struct slice){version + 4, strlen(version + 4)}) : NULL;
    scan_add_text(scan, &event->finding.facts, "launched by %s", name);
    scan_cite(scan, "context");
}

/* cuda-memcheck puts the module first: "/lib64/libcuda.so.1 (cuLaunchKernel + 0x34e) [0x2d725e]". */
static bool read_old_frame(struct scan *scan, struct log_event *event, const char *text)
{
    struct match found;
    frame_list *frames = &current_trace(scan, event)->native;
    if (!*text || !strchr("./", *text) ||
        !match_any(text, ANY_OF("^%p (%s + 0x%*) [0x%x]", "^%p [0x%x]"), &found))
        return false;
    struct frame frame = {.offset = found.numbers[0]};
    frame.function = found.texts[1].length ? scan_keep(scan, scan_function(found.texts[1])) : NULL;
    if (frames->count < MOST_NATIVE)
        scan_add_frame(scan, frames, frame);
    read_module(scan, event, scan_keep(scan, found.texts[0]));
    return true;
}

static void read_frame(struct scan *scan, struct log_event *event, const char *text)
{
    struct match found;
    struct trace *trace = current_trace(scan, event);
    struct frame frame = {0};
    if (match_any(text, ANY_OF("^%s in %p:%u [0x", "^%s in %p:%u$", "^%s in %p:%u in "), &found)) {
        frame = (struct frame){scan_keep(scan, found.texts[1]), .line = (uint32_t)found.numbers[0]};
        bool python = text_ends_with(frame.file, ".py");
        frame.function = scan_keep(scan, python ? found.texts[0] : scan_function(found.texts[0]));
        scan_add_frame(scan, python ? &trace->python : &trace->native, frame);
        return;
    }
    if (read_old_frame(scan, event, text))
        return;
    bool has_offset = match(text, "^%*[0x%x]", &found);
    const char *end = has_offset ? memrchr(text, '[', (size_t)(found.end - text)) : strstr(text, " in ");
    end = end ? end : text + strlen(text);
    if (trace->native.count < MOST_NATIVE) {
        frame.offset = has_offset ? found.numbers[0] : 0;
        frame.function =
            end > text ? scan_keep(scan, scan_function((struct slice){text, (size_t)(end - text)})) : NULL;
        scan_add_frame(scan, &trace->native, frame);
    }
    if (match(has_offset ? found.end : end, "^ in ", &found))
        read_module(scan, event, found.end);
}

bool sanitizer_stack_read(struct scan *scan, struct log_event *event, const char *body)
{
    struct match found;
    if (match(body, "Host Frame:~", &found))
        read_frame(scan, event, found.end);
    else if (match(body, "^in %p$", &found))
        read_module(scan, event, found.texts[0].start);
    else if (strstr(body, "Saved host backtrace"))
        scan->process->stage = strstr(body, "Free")        ? TRACE_FREED
                               : strcasestr(body, "alloc") ? TRACE_ALLOCATED
                                                           : TRACE_LAUNCHED;
    else
        return false;
    return true;
}
