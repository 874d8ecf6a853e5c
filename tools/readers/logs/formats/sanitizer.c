/* compute-sanitizer's four tools, and cuda-memcheck before it. A record is a heading and indented lines. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/exceptions.h"
#include "tools/readers/logs/formats/failure.h"
#include "tools/readers/logs/formats/sanitizer_place.h"
#include "tools/readers/logs/formats/sanitizer_stack.h"
#include "tools/text/text.h"

static struct log_event *open_record(struct scan *scan, enum finding_kind kind)
{
    struct log_event *event = scan_open(scan, REPORTER_CHECKER, kind);
    /* The kernel goes on after a race or an uninitialised read. */
    event->sticky = kind != KIND_LEAK && kind != KIND_RACE && kind != KIND_UNINITIALIZED;
    scan->has_sanitizer_record = true;
    return event;
}

static bool read_access(struct scan *scan)
{
    struct match found;
    enum finding_kind kind = match(scan->text, "Invalid %p %p of size %u", &found) ? KIND_OUT_OF_BOUNDS
                             : match(scan->text, "Uninitialized __%p memory %p of size %u", &found)
                                 ? KIND_UNINITIALIZED
                             : match(scan->text, "Potential invalid %p %p of size %u", &found) ? KIND_RACE
                                                                                               : KIND_COUNT;
    if (kind == KIND_COUNT)
        return false;
    struct log_event *event = open_record(scan, kind);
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
    struct log_event *event = failure_open(scan, "compute-sanitizer");
    scan->has_sanitizer_record = true;
    if (!event) {
        scan_close(scan);
        return false;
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
    if (text_starts_with(body, "Use-after-free"))
        return KIND_USE_AFTER_FREE;
    if (text_starts_with(body, "Use-before-alloc"))
        return KIND_RACE;
    if (text_starts_with(body, "Deadlock detected"))
        return KIND_HANG;
    if (text_starts_with(body, "Malloc/Free"))
        return KIND_INVALID_FREE;
    if (text_starts_with(body, "Barrier error") || text_starts_with(body, "Warpgroup"))
        return KIND_BARRIER;
    return text_starts_with(body, "Leaked ") ? KIND_LEAK : exceptions_kind(body);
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
    if (kind == KIND_HANG && match(body, "active mask: %* at ", &found))
        sanitizer_place_read(scan, &event->finding.kernel, found.end);
    scan_add_text(scan, &event->finding.facts, "compute-sanitizer: %s", body);
    return true;
}

/* A heading that cufence does not know is a kernel's failure if a thread follows it. */
static void open_unknown(struct scan *scan, const char *body)
{
    struct log_event *event = scan_open(scan, REPORTER_CHECKER, KIND_LAUNCH_FAILURE);
    event->sticky = scan->process->tentative = true;
    /* The summary also counts unused memory, and the sanitizer's own troubles. */
    scan->has_sanitizer_record |=
        match_any(body, ANY_OF("^Unused ", "^Error: ", "^Internal "), &(struct match){0});
    scan_add_text(scan, &event->finding.facts, "compute-sanitizer: %s", body);
}

/* The end of a log may be all that was kept. */
static bool read_summary(struct scan *scan, const char *body)
{
    struct match found;
    if (match(body, "SUMMARY: %u errors were not printed", &found))
        scan_set_property(scan, PROPERTY_UNPRINTED, 1, "%" PRIu64, found.numbers[0]);
    else if (!scan->has_sanitizer_record &&
             match_any(body, ANY_OF("^ERROR SUMMARY: %u error", "^RACECHECK SUMMARY: %*(%u error"), &found) &&
             found.numbers[0]) {
        struct finding *finding =
            &scan_open(scan, REPORTER_HINT, *body == 'R' ? KIND_RACE : KIND_LIBRARY_ERROR)->finding;
        finding->certainty = CERTAINTY_SUSPECTED;
        scan_add_text(scan, &finding->facts, "compute-sanitizer counted %s, but the log has no record of one",
                      text_count(&scan->process->arena, found.numbers[0], "error", "errors"));
    }
    return strstr(body, "SUMMARY: ");
}

static bool read_race(struct scan *scan, const char *body)
{
    struct match found;
    bool is_analysis = match(body, "Race reported between %w access ", &found);
    if (!is_analysis && !match(body, "Potential %w hazard detected%* at __shared__ %x", &found))
        return false;
    struct log_event *event = open_record(scan, KIND_RACE);
    struct finding *finding = &event->finding;
    event->space = "shared";
    finding->severity = strncasecmp(body, "warn", 4) == 0 || strncasecmp(body, "info", 4) == 0
                            ? SEVERITY_WARNING
                            : SEVERITY_ERROR;
    if (is_analysis) {
        scan_add_text(scan, &finding->facts, "in shared memory, between the %.*s access %s",
                      (int)found.texts[0].length, found.texts[0].start, found.end);
        if (match(found.end, "^at ", &found))
            sanitizer_place_read(scan, &finding->kernel, found.end);
        return true;
    }
    scan_add_text(scan, &finding->facts, "a %.*s hazard at 0x%" PRIx64 " in shared memory",
                  (int)found.texts[0].length, found.texts[0].start, found.numbers[0]);
    if (match(found.end, "in block (%u,~%u,~%u)", &found))
        finding->kernel.block = scan_triple(found.numbers);
    return true;
}

static bool read_racer(struct scan *scan, struct finding *finding, const char *body)
{
    struct match found;
    if (match(body, "^and %w access", &found)) {
        scan_add_text(scan, &finding->facts, "and the %s", body + strlen("and "));
        return true;
    }
    if (!match(body, "^%w Thread (%u,~%u,~%u)%* at ", &found))
        return false;
    scan_add_text(scan, &finding->facts, "%s", body);
    if (!finding->kernel.thread.known) {
        finding->kernel.thread = scan_triple(found.numbers);
        sanitizer_place_read(scan, &finding->kernel, found.end);
        scan_cite(scan, "cause");
    }
    return true;
}

static void read_address(struct scan *scan, struct log_event *event, const char *body, uint64_t address)
{
    struct finding *finding = &event->finding;
    finding->address = KNOWN(address);
    if (strstr(body, "misaligned")) {
        finding->kind = KIND_MISALIGNED;
    } else if (strstr(body, "free'd")) {
        finding->kind = KIND_USE_AFTER_FREE;
    } else if (strstr(body, "before it is allocated")) {
        finding->kind = KIND_RACE;
        event->sticky = true;
        scan_add_text(scan, &finding->facts, "the buffer may be used before its stream-ordered allocation");
    } else if (strstr(body, "is located in a block")) {
        scan_add_text(scan, &finding->facts, "%s", body);
    }
}

/* Under "Host API memory access error". A copy of unwritten padding is harmless, so that is only suspected.
 */
static void read_copy(struct scan *scan, struct log_event *event, const char *body, const struct match *found)
{
    struct finding *finding = &event->finding;
    bool unwritten = text_starts_with(body, "Uninitialized");
    finding->kind = unwritten ? KIND_UNINITIALIZED : KIND_OUT_OF_BOUNDS;
    finding->certainty = unwritten ? CERTAINTY_SUSPECTED : CERTAINTY_OBSERVED;
    finding->call = event->statement = scan_keep(scan, found->texts[0]);
    finding->access = strstr(body, " source") ? ACCESS_READ : ACCESS_WRITE;
    event->minor = unwritten;
    event->sticky = scan->process->tentative = false;
    scan->has_sanitizer_record = true;
    if (unwritten)
        scan_add_text(
            scan, &finding->notes,
            "A copy of unwritten bytes, such as a struct's padding, does no harm unless they are used.");
    scan_cite(scan, "cause");
}

static bool read_detail(struct scan *scan, struct log_event *event, const char *body)
{
    struct match found;
    struct finding *finding = &event->finding;
    if (sanitizer_stack_read(scan, event, body) ||
        (finding->kind == KIND_RACE && read_racer(scan, finding, body)))
        return true;
    if (match(body, "Device Frame:~", &found)) {
        sanitizer_place_read_caller(scan, &finding->kernel, found.end);
    } else if (match(body, "by thread (%u,%u,%u) in block (%u,%u,%u)", &found)) {
        finding->kernel.thread = scan_triple(found.numbers);
        finding->kernel.block = scan_triple(found.numbers + 3);
        scan->process->tentative = false;
        scan->has_sanitizer_record = true;
    } else if (scan->process->tentative && match(body, " on access by %w", &found)) {
        read_copy(scan, event, body, &found);
    } else if (!scan->process->tentative && match_any(body, ANY_OF("^Address %x", "^Access %w %x"), &found)) {
        read_address(scan, event, body, found.numbers[0]);
    } else if (text_starts_with(body, "and is ")) {
        read_nearest(scan, event);
    } else if (text_starts_with(body, "at ") && !finding->kernel.name) {
        sanitizer_place_read(scan, &finding->kernel, body + strlen("at "));
        scan_cite(scan, "cause");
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
    size_t indent = strspn(body, " ");
    body += indent;
    /* Other programs draw rules with the same sign. */
    bool is_sanitizers = bar && !strstr(body, "=====") && (bar == scan->text || bar[-1] != '=');
    if (event && (bar || !scan->process->tentative) && read_detail(scan, event, body))
        return scan->follow = true;
    if (read_access(scan) || read_race(scan, body))
        return true;
    if (strstr(body, "Program hit "))
        return read_api_error(scan);
    if (!is_sanitizers || text_starts_with(body, "at "))
        return false;
    if (strstr(body, "Frame:") || read_summary(scan, body) || read_heading(scan, body))
        return true;
    /* The heading is cut off. */
    if (match(body, "^%w %*0x%x is out of bounds", &found))
        return read_detail(scan, open_record(scan, KIND_OUT_OF_BOUNDS), body);
    if (indent <= 1 && !text_starts_with(body, "COMPUTE-SANITIZER"))
        open_unknown(scan, body);
    return false;
}

const struct format sanitizer_format = {
    ANY_OF("========= ", " of size ", "Program hit ", "Race reported between"), read_line, false};
