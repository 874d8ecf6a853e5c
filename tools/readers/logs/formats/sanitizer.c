/* compute-sanitizer's memcheck and racecheck, and cuda-memcheck before it. A record is a heading and indented
 * lines. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/exceptions.h"
#include "tools/readers/logs/formats/failure.h"
#include "tools/readers/logs/formats/sanitizer_stack.h"
#include "tools/text/text.h"

static struct log_event *open_record(struct scan *scan, enum finding_kind kind)
{
    struct log_event *event = scan_open(scan, REPORTER_CHECKER, kind);
    event->sticky = kind != KIND_LEAK;
    return event;
}

static bool read_access(struct scan *scan)
{
    struct match found;
    if (!match(scan->text, "Invalid %p %p of size %u", &found))
        return false;
    struct log_event *event = open_record(scan, KIND_OUT_OF_BOUNDS);
    struct slice space = found.texts[0], access = found.texts[1];
    event->finding.access = match_is(access, "read")     ? ACCESS_READ
                            : match_is(access, "write")  ? ACCESS_WRITE
                            : match_is(access, "atomic") ? ACCESS_ATOMIC
                                                         : ACCESS_UNKNOWN;
    event->width = (uint32_t)found.numbers[0];
    event->space = memmem(space.start, space.length, "shared", 6)  ? "shared"
                   : memmem(space.start, space.length, "local", 5) ? "local"
                                                                   : NULL;
    return true;
}

/* Frameworks probe with calls that may fail, so an error that is not a kernel's fault may be harmless. */
static bool read_api_error(struct scan *scan)
{
    struct match found;
    if (!strstr(scan->text, "Program hit "))
        return false;
    struct log_event *event = failure_open(scan, "compute-sanitizer");
    if (!event) {
        scan_close(scan);
        return true;
    }
    event->minor = !event->sticky;
    if (match(scan->text, "API call to %w", &found))
        failure_returned_by(scan, found.texts[0]);
    if (event->minor && text_contains_any(scan->text, ANY_OF("GetProcAddress", "GetAttribute", "CtxGet")))
        event->finding.severity = SEVERITY_WARNING;
    return true;
}

static enum finding_kind heading_kind(const char *body)
{
    if (text_starts_with(body, "Use-after-free") || text_starts_with(body, "Use-before-alloc"))
        return KIND_USE_AFTER_FREE;
    if (text_starts_with(body, "Malloc/Free"))
        return KIND_INVALID_FREE;
    if (text_starts_with(body, "Barrier error"))
        return KIND_LAUNCH_FAILURE;
    return text_starts_with(body, "Leaked ") ? KIND_LEAK : exceptions_kind(body);
}

static bool read_heading(struct scan *scan, const char *body)
{
    struct match found;
    enum finding_kind kind = heading_kind(body);
    if (kind == KIND_COUNT)
        return false;
    struct log_event *event = open_record(scan, kind);
    if (match_any(body, ANY_OF("Leaked %n bytes", "allocation of size %n"), &found))
        event->finding.buffer.size = KNOWN(found.numbers[0]);
    if (kind == KIND_LEAK)
        event->finding.severity = SEVERITY_WARNING;
    if (strcasestr(body, "shared or local"))
        event->space = "shared or local";
    scan_add_text(scan, &event->finding.facts, "compute-sanitizer: %s", body);
    return true;
}

/* The sanitizer counts the first byte past the end as 1 byte after it. */
static void read_nearest(struct scan *scan, struct log_event *event)
{
    struct match found;
    struct finding *finding = &event->finding;
    if (!match(scan->text, "nearest allocation at %x of size %n byte", &found))
        return;
    int64_t size = (int64_t)found.numbers[1];
    finding->buffer = (struct buffer_facts){.address = KNOWN(found.numbers[0]), .size = KNOWN(size)};
    scan_cite(scan, "cause");
    if (match(scan->text, "is %n byte%* before the", &found))
        finding->distance = KNOWN(-(int64_t)found.numbers[0]);
    else if (match(scan->text, "is %n byte%* after the", &found))
        finding->distance = KNOWN(found.numbers[0] - (found.numbers[0] != 0));
    uint64_t offset = (uint64_t)finding->address.value - (uint64_t)finding->buffer.address.value;
    int64_t past =
        finding->address.known && offset < MATCH_LARGEST ? (int64_t)offset - size : finding->distance.value;
    if (finding->kind != KIND_OUT_OF_BOUNDS || finding->distance.value < 0 || past + event->width <= 0)
        return;
    finding->distance = KNOWN(past > 0 ? past : 0);
    finding->reach = KNOWN(past + event->width);
}

/* "at name+0x300 in file:16" today; "at 0x300 in file:16:name" and "at 0x300 in name" before CUDA 12.3. */
static void read_instruction(struct scan *scan, struct kernel_facts *kernel, const char *body)
{
    struct match found;
    if (match_any(body, ANY_OF("^at 0x%x in %p:%u:%s$", "^at 0x%x in %s$"), &found)) {
        bool placed = found.texts[1].length;
        kernel->name = scan_keep(scan, found.texts[placed]);
        kernel->file = placed ? scan_keep(scan, found.texts[0]) : NULL;
    } else if (match_any(body, ANY_OF("^at %s+0x%x in %s:%u$", "^at %s+0x%x", "^at %s$"), &found)) {
        kernel->name = scan_keep(scan, found.texts[0]);
        kernel->file = found.numbers[1] ? scan_keep(scan, found.texts[1]) : NULL;
    } else {
        return;
    }
    kernel->line = kernel->file ? (uint32_t)found.numbers[1] : 0;
    kernel->offset = (struct maybe){strstr(body, "0x") != NULL, (int64_t)found.numbers[0]};
    scan_cite(scan, "cause");
}

static bool read_race(struct scan *scan, const char *body)
{
    struct match found;
    if (!match(body, "Race reported between %w access ", &found))
        return false;
    struct log_event *event = open_record(scan, KIND_RACE);
    event->sticky = false;
    event->space = "shared";
    event->finding.severity = strcasestr(body, "Warning: Race") ? SEVERITY_WARNING : SEVERITY_ERROR;
    scan_add_text(scan, &event->finding.facts, "in shared memory, between the %.*s access %s",
                  (int)found.texts[0].length, found.texts[0].start, found.end);
    read_instruction(scan, &event->finding.kernel, found.end);
    event->finding.citations.count = 1; /* that is the heading's own line */
    return true;
}

/* The fault may be in an inlined function; the outermost device frame is the kernel. */
static void read_device_frame(struct scan *scan, struct kernel_facts *kernel, const char *frame)
{
    struct match found;
    if (match_any(
            frame,
            ANY_OF("^%s+0x%x", "^%*:%d:%s [0x", "^%s [0x", "^%*:%d:%s (%* : 0x", "^%s (%* : 0x", "^%s in "),
            &found))
        kernel->name = scan_keep(scan, found.texts[0]);
}

static bool read_detail(struct scan *scan, struct log_event *event, const char *body)
{
    struct match found;
    struct finding *finding = &event->finding;
    if (sanitizer_stack_read(scan, event, body))
        return true;
    if (match(body, "Device Frame:~", &found)) {
        read_device_frame(scan, &finding->kernel, found.end);
    } else if (match(body, "by thread (%u,%u,%u) in block (%u,%u,%u)", &found)) {
        finding->kernel.thread = scan_triple(found.numbers);
        finding->kernel.block = scan_triple(found.numbers + 3);
    } else if (match_any(body, ANY_OF("^Address %x", "^Access %w %x"), &found)) {
        finding->address = KNOWN(found.numbers[0]);
        if (strstr(body, "misaligned"))
            finding->kind = KIND_MISALIGNED;
        else if (strstr(body, "free'd") || strstr(body, " is allocated"))
            finding->kind = KIND_USE_AFTER_FREE;
    } else if (finding->kind == KIND_RACE && text_starts_with(body, "and ")) {
        scan_add_text(scan, &finding->facts, "and the %s", body + strlen("and "));
    } else if (text_starts_with(body, "and is ")) {
        read_nearest(scan, event);
    } else if (text_starts_with(body, "at ") && !finding->kernel.name) {
        read_instruction(scan, &finding->kernel, body);
    } else {
        return false;
    }
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    const char *bar = strstr(scan->text, "========= "), *body = bar ? bar + 10 : scan->text;
    struct log_event *event = scan_event(scan);
    body += strspn(body, " ");
    if (event && read_detail(scan, event, body))
        return scan->follow = true;
    if (read_access(scan) || read_api_error(scan) || read_race(scan, body))
        return true;
    if (match(body, "SUMMARY: %u errors were not printed", &found))
        scan_set_property(scan, PROPERTY_UNPRINTED, 1, "%" PRIu64, found.numbers[0]);
    if (!bar || text_contains_any(body, ANY_OF("Frame:", "=====", "SUMMARY")) ||
        text_starts_with(body, "at "))
        return bar && strstr(body, "Frame:");
    if (read_heading(scan, body))
        return true;
    /* The heading is cut off, or it is a record of another of the sanitizer's tools. */
    if (match(body, "^%w %*0x%x is out of bounds", &found))
        return read_detail(scan, open_record(scan, KIND_OUT_OF_BOUNDS), body);
    if (text_contains_any(body, ANY_OF("Uninitialized ", "hazard detected")))
        scan_open(scan, REPORTER_UNRELATED, KIND_LEAK)->statement =
            "a race or an uninitialised read, which cufence does not diagnose";
    return false;
}

const struct format sanitizer_format = {ANY_OF("========= ", " of size ", "Program hit "), read_line, false};
