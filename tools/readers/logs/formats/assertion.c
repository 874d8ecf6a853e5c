/* A kernel's assert, which the driver prints once for each thread, and Paddle's PADDLE_ENFORCE in a kernel.
 */
#include <string.h>

#include "tools/readers/logs/formats/formats.h"

static struct log_event *open_assertion(struct scan *scan, struct slice condition)
{
    while (condition.length > 1 && strchr("`'", *condition.start))
        condition = (struct slice){condition.start + 1, condition.length - 1};
    while (condition.length > 1 && strchr("`'", condition.start[condition.length - 1]))
        condition.length--;
    struct log_event *event = scan_open(scan, REPORTER_ASSERTION, KIND_DEVICE_ASSERT);
    event->sticky = true;
    event->statement = scan_keep(scan, condition);
    scan_add_text(scan, &event->finding.facts, "`%s` is false", event->statement);
    *LIST_ADD(&scan->process->arena, &event->finding.details) =
        (struct detail){"assertion", .text = event->statement};
    return event;
}

/* The driver prints "file:line: function: " before the block. Windows omits the function, and a cut line may
 * lack both. */
static void read_place(struct scan *scan, struct kernel_facts *kernel, const char *block)
{
    struct match found;
    if (!match(scan->text, ".%w:%u: ", &found) || found.end > block)
        return;
    const char *file = found.start, *file_end = found.texts[0].start + found.texts[0].length;
    while (file > scan->text && !strchr(" `", file[-1]))
        file--;
    kernel->file = scan_keep(scan, (struct slice){file, (size_t)(file_end - file)});
    kernel->line = (uint32_t)found.numbers[0];
    if (block - found.end <= 2)
        return;
    const char *function = scan_keep(scan, (struct slice){found.end, (size_t)(block - found.end - 2)});
    if (!match_any(function, ANY_OF("^operator()$", "^unknown$", "^<module>$", "^lambda", "^auto "), &found))
        kernel->name = function;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    if (match(scan->text, "block: [%u,~%u,~%u], thread: [%u,~%u,~%u] Assertion %s failed", &found)) {
        struct kernel_facts *kernel = &open_assertion(scan, found.texts[0])->finding.kernel;
        kernel->block = scan_triple(found.numbers);
        kernel->thread = scan_triple(found.numbers + 3);
        read_place(scan, kernel, found.start);
        return true;
    }
    if (!match(scan->text, "Error: %p:%u Assertion %s failed.", &found))
        return false;
    struct finding *finding = &open_assertion(scan, found.texts[1])->finding;
    finding->kernel.file = scan_keep(scan, found.texts[0]);
    finding->kernel.line = (uint32_t)found.numbers[0];
    return true;
}

const struct format assertion_format = {ANY_OF("], thread: [", " Assertion `"), read_line, false};
