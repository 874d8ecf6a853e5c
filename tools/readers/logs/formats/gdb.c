/* cuda-gdb, at a live exception or with a GPU core dump. */
#include <string.h>

#include "tools/readers/logs/formats/exceptions.h"
#include "tools/readers/logs/formats/formats.h"

/* The kernel is the frame with a launch's <<<...>>>; until it is seen, the innermost function stands in. */
static void read_frame(struct scan *scan, struct kernel_facts *kernel, const char *text)
{
    struct match found;
    bool is_kernel = match(text, "<<<(%u,%u,%u),(%u,%u,%u)>>>", &found);
    if (is_kernel) {
        kernel->grid = scan_triple(found.numbers);
        kernel->block_size = scan_triple(found.numbers + 3);
    } else if (kernel->name) {
        return;
    }
    const char *end = is_kernel ? found.start : strrchr(text, '(');
    while (end && end > text && end[-1] == ' ')
        end--;
    if (!end || end == text)
        return;
    kernel->name = scan_keep(scan, (struct slice){text, (size_t)(end - text)});
    scan->process->stage = is_kernel;
    scan_cite(scan, "cause");
    if (!kernel->file && match(end, ") at %p:%u$", &found)) {
        kernel->file = scan_keep(scan, found.texts[0]);
        kernel->line = (uint32_t)found.numbers[0];
    }
}

static bool read_detail(struct scan *scan, struct finding *finding)
{
    struct match found;
    if (match(scan->text, "triggered at PC %x", &found)) {
        finding->pc = KNOWN(found.numbers[0]);
        if (match(found.end, "(%p:%u", &found)) {
            finding->kernel.file = scan_keep(scan, found.texts[0]);
            finding->kernel.line = (uint32_t)found.numbers[0];
        }
    } else if (match(scan->text, "block (%u,%u,%u), thread (%u,%u,%u), device %u", &found)) {
        finding->kernel.block = scan_triple(found.numbers);
        finding->kernel.thread = scan_triple(found.numbers + 3);
        finding->process.gpu = KNOWN(found.numbers[6]);
    } else if (!scan->process->stage &&
               match_any(scan->text, ANY_OF("^~#%d 0x%x in ", "^~0x%x in ", "^~#%d "), &found)) {
        read_frame(scan, &finding->kernel, found.end);
    } else if (!scan->process->stage && strstr(scan->text, "<<<(")) {
        read_frame(scan, &finding->kernel, scan->text + strspn(scan->text, " "));
    } else {
        return false;
    }
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    struct log_event *event = scan_event(scan);
    bool signal = match(scan->text, "signal CUDA_EXCEPTION_%d, %s.", &found);
    if (!signal && !match(scan->text, "CUDA Exception: %s$", &found))
        return event && read_detail(scan, &event->finding);
    if (signal && event && !event->finding.kernel.name)
        return true;
    enum finding_kind kind = exceptions_kind(found.texts[0].start);
    event = scan_open(scan, REPORTER_CHECKER, kind == KIND_COUNT ? KIND_LAUNCH_FAILURE : kind);
    event->space = kind == KIND_OUT_OF_BOUNDS ? "shared or local" : NULL;
    event->sticky = true;
    scan_add_text(scan, &event->finding.facts, "cuda-gdb: %.*s", (int)found.texts[0].length,
                  found.texts[0].start);
    return true;
}

const struct format gdb_format = {ANY_OF("CUDA Exception: ", "CUDA_EXCEPTION_"), read_line, false};
