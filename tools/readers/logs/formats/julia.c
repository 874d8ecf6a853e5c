/* An exception in a kernel of Julia's CUDA.jl. Julia counts threads and blocks from 1. */
#include <string.h>

#include "tools/readers/logs/formats/formats.h"

/* The kernel's stack is innermost first, and begins in Julia's own code. */
static bool read_frame(struct scan *scan, struct kernel_facts *kernel)
{
    struct match found;
    if (!match(scan->text, "^~[%d] %s at %s:%u$", &found))
        return false;
    if (!kernel->file && found.numbers[0] && !text_starts_with(found.texts[1].start, "./") &&
        !strstr(scan->text, "/packages/") && !strstr(scan->text, "/src/device/")) {
        kernel->file = scan_keep(scan, found.texts[1]);
        kernel->line = (uint32_t)found.numbers[0];
        scan_cite(scan, "context");
    }
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found, place;
    struct log_event *event = scan_event(scan);
    bool in_kernel = match_any(scan->text,
                               ANY_OF("^a %s was thrown during kernel execution",
                                      ": a %s was thrown during kernel execution",
                                      "a %s occurred during kernel execution"),
                               &found);
    if (!in_kernel && !strstr(scan->text, "KernelException: exception thrown"))
        return event && read_frame(scan, &event->finding.kernel);
    event = scan_open(scan, in_kernel ? REPORTER_ASSERTION : REPORTER_CALL, KIND_DEVICE_ASSERT);
    event->sticky = true;
    event->statement = in_kernel ? scan_keep(scan, found.texts[0]) : "exception";
    scan_add_text(scan, &event->finding.facts, "a Julia kernel threw: %s", event->statement);
    if (match(scan->text, "on thread (%u,~%u,~%u) in block (%u,~%u,~%u)", &place)) {
        event->finding.kernel.thread = scan_triple(place.numbers);
        event->finding.kernel.block = scan_triple(place.numbers + 3);
        scan_add_text(scan, &event->finding.notes, "Julia counts threads and blocks from 1.");
    }
    return true;
}

const struct format julia_format = {ANY_OF("during kernel execution"), read_line, false};
