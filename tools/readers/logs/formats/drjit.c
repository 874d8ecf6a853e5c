/* Dr.Jit and Enoki before it: the driver's errors, which end the process at once, and the warnings of debug
 * mode. */
#include <cuda.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"
#include "tools/text/text.h"

/* Debug mode checks each index, and leaves a bad access out. It has no line for code outside a function. */
static bool read_bad_index(struct scan *scan)
{
    struct match found, place;
    if (!match(scan->text, "drjit.%p(): out-of-bounds %*%w %w position %u in an array of size %u.", &found))
        return false;
    struct log_event *event = scan_open(scan, REPORTER_CHECKER, KIND_OUT_OF_BOUNDS);
    struct finding *finding = &event->finding;
    struct arena *arena = &scan->process->arena;
    event->framework = "Dr.Jit";
    finding->call = arena_printf(arena, "drjit.%s", scan_keep(scan, found.texts[0]));
    finding->access = match_is(found.texts[2], "from") ? ACCESS_READ : ACCESS_WRITE;
    scan_add_text(scan, &finding->facts, "index %s of an array of %s", text_number(arena, found.numbers[0]),
                  text_count(arena, found.numbers[1], "element", "elements"));
    *LIST_ADD(arena, &finding->details) = (struct detail){"index", .number = (int64_t)found.numbers[0]};
    *LIST_ADD(arena, &finding->details) = (struct detail){"elements", .number = (int64_t)found.numbers[1]};
    event->statement = finding->call;
    if (!match(found.end, "^ (%s:%u)", &place))
        return true;
    struct frame frame = {.file = scan_keep(scan, place.texts[0]), .line = (uint32_t)place.numbers[0]};
    scan_add_frame(scan, &finding->traces[TRACE_LAUNCHED].python, frame);
    /* Each line is a mistake of its own. */
    event->statement = arena_printf(arena, "%s %s:%u", finding->call, frame.file, frame.line);
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    if (read_bad_index(scan))
        return true;
    if (strstr(scan->text, "jit_malloc(): out of memory"))
        return failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY) != NULL;
    struct log_event *event =
        match(scan->text, "_check(): %*API error", &found) ? failure_open(scan, "Dr.Jit") : NULL;
    if (!event)
        return false;
    event->secondhand = false;
    if (event->finding.kind == KIND_INVALID_LAUNCH && event->finding.error.value == CUDA_ERROR_INVALID_VALUE)
        event->finding.kind = KIND_LIBRARY_ERROR; /* the message does not say that it was a launch */
    if (match(found.end, " in %p:%u", &found))
        failure_checked_at(scan, found.texts[0], found.numbers[0]);
    return true;
}

const struct format drjit_format = {ANY_OF("_check(): ", "jit_malloc(): ", "(): out-of-bounds "), read_line,
                                    false};
