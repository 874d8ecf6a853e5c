/* cufence's own reports, as tools/render/text.c prints them. Their "Next:" lines are dropped: any job can
 * print such a line, so a command in a log is not to be recommended. */
#include <string.h>

#include "tools/readers/logs/formats/formats.h"
#include "tools/text/text.h"

enum stage {
    IN_FACTS,
    IN_NOTES,
    IN_TRACE /* plus its role */
};

enum {
    COMPILED = TRACE_COUNT, /* as a role */
    FRAME_INDENT = 16
};

/* Reads "out-of-bounds read" and gives what follows, or NULL. */
static const char *read_title(const char *text, enum finding_kind *kind, enum access *access)
{
    for (*kind = 0; *kind < KIND_COUNT && !text_starts_with(text, finding_kind_title(*kind));)
        ++*kind;
    if (*kind == KIND_COUNT)
        return NULL;
    text += strlen(finding_kind_title(*kind));
    const char *word = text_starts_with(text, " (") ? text + 2 : *text == ' ' ? text + 1 : "";
    for (*access = ACCESS_ATOMIC; *access; --*access)
        if (text_starts_with(word, finding_access_name(*access))) {
            word += strlen(finding_access_name(*access));
            return word + (*word == ')');
        }
    text += text_starts_with(text, " access") ? 7 : 0;
    return !*text || *text == ',' || text_starts_with(text, " in ") || text_starts_with(text, " (") ? text
                                                                                                    : NULL;
}

static void read_process(struct scan *scan, struct process_facts *process, const char *text)
{
    struct match found;
    if (match(text, "(rank %u", &found))
        process->rank = KNOWN(found.numbers[0]);
    if (match(text, "(process %u", &found))
        process->pid = KNOWN(found.numbers[0]);
    if (match(text, "GPU %u", &found))
        process->gpu = KNOWN(found.numbers[0]);
    if (match(text, "GPU %d, %s)$", &found))
        process->gpu_model = scan_keep(scan, found.texts[0]);
}

static struct log_event *open_report(struct scan *scan, const char **text)
{
    enum finding_kind kind;
    enum access access;
    bool warning = text_starts_with(*text, "warning: ");
    const char *title = *text + (warning ? 9 : 0);
    bool suspected = text_starts_with(title, "suspected ");
    if (!(*text = read_title(title + (suspected ? 10 : 0), &kind, &access)))
        return NULL;
    struct log_event *event = scan_open(scan, REPORTER_CUFENCE, kind);
    event->finding.access = kind == KIND_UNINITIALIZED ? ACCESS_READ : access;
    event->finding.severity = warning ? SEVERITY_WARNING : SEVERITY_ERROR;
    event->finding.certainty = suspected ? CERTAINTY_SUSPECTED : CERTAINTY_OBSERVED;
    event->sticky = finding_kind_rank(kind) <= 1 && kind != KIND_NO_KERNEL_IMAGE && kind != KIND_INVALID_FREE;
    return event;
}

static bool read_headline(struct scan *scan, const char *text)
{
    struct match found;
    struct log_event *event = open_report(scan, &text);
    if (!event)
        return false;
    if (match_any(text, ANY_OF("^ in kernel %s (", "^ in kernel %s$"), &found))
        event->finding.kernel.name = event->finding.kernel.short_name = scan_keep(scan, found.texts[0]);
    else if (match_any(text, ANY_OF("^ in %s (", "^ in %s$"), &found))
        event->finding.call = scan_keep(scan, found.texts[0]);
    read_process(scan, &event->finding.process, text);
    return true;
}

/* The text has no folders, so only the summary tells the job's own line from the library's inside it. */
static void drop_library_frames(struct scan *scan, frame_list *frames, const char *summary)
{
    for (size_t i = 0; i < frames->count; i++)
        if (text_ends_with(summary, arena_printf(&scan->process->arena, ", %s:%u", frames->items[i].file,
                                                 frames->items[i].line))) {
            frames->count -= i;
            memmove(frames->items, frames->items + i, frames->count * sizeof *frames->items);
            return;
        }
}

/* The SUMMARY line ends a report. If the report's start is cut off, it is all that is known. */
static bool read_summary(struct scan *scan, const char *text)
{
    struct match found;
    struct log_event *event = scan_event(scan) ? NULL : open_report(scan, &text);
    if (event) {
        event->secondhand = true;
        if (!strstr(text, " or ") && match_any(text, ANY_OF("^, %s, ", "^, %w$"), &found))
            event->finding.kernel.name = scan_keep(scan, found.texts[0]);
    }
    for (int role = 0; !event && scan_event(scan) && role < TRACE_COUNT; role++)
        drop_library_frames(scan, &scan_event(scan)->finding.traces[role].python, text);
    scan_close(scan);
    return true;
}

/* A stack's further frames stand under its first, with no label. */
static bool read_frame(struct scan *scan, struct finding *finding, const char *text)
{
    struct match found;
    if (!match_any(text, ANY_OF("^ %s:%u in %p%_ %s$", "^ %s:%u in %s$", "^ %s:%u"), &found))
        return false;
    struct frame frame = {scan_keep(scan, found.texts[0]), .line = (uint32_t)found.numbers[0]};
    frame.function = found.texts[1].length ? scan_keep(scan, found.texts[1]) : NULL;
    frame.source = found.texts[2].length ? scan_keep(scan, found.texts[2]) : NULL;
    int role = scan->process->stage - IN_TRACE;
    struct trace *trace = &finding->traces[role == COMPILED ? TRACE_LAUNCHED : role];
    bool is_python = text_ends_with(frame.file, ".py") || text_starts_with(frame.file, "<");
    frame_list *frames = role == COMPILED ? &trace->compiled : is_python ? &trace->python : &trace->native;
    scan_add_frame(scan, frames, frame);
    if (frames->count == 1)
        scan_cite(scan, "context");
    return true;
}

static bool read_trace(struct scan *scan, struct finding *finding, const char *text)
{
    static const struct {
        const char *label;
        int role;
    } labels[] = {
#define X(enumerator, key, label) {label, enumerator},
        TRACE_ROLES(X)
#undef X
            {"called at", TRACE_LAUNCHED},
        {"replayed at", TRACE_LAUNCHED},
        {"compiled from", COMPILED}};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (text_starts_with(text, labels[i].label)) {
            scan->process->stage = IN_TRACE + labels[i].role;
            read_frame(scan, finding, text + strlen(labels[i].label));
            return true;
        }
    if (scan->process->stage < IN_TRACE || text - scan->text < FRAME_INDENT)
        return false;
    if (*text != '(')
        read_frame(scan, finding, text - 1);
    return true;
}

static void read_numbers(struct scan *scan, struct finding *finding, const char *text)
{
    struct match found;
    if (!finding->distance.known &&
        match_any(text,
                  ANY_OF("^%n byte%* %w the %w of", "^between %n and %n bytes %w the %w of",
                         "^within the first 4 KiB %w the %w of"),
                  &found)) {
        bool before = match_is(found.texts[0], "before");
        finding->distance = KNOWN(!before            ? found.numbers[0]
                                  : found.numbers[0] ? -found.numbers[0]
                                                     : UINT64_MAX);
        scan_cite(scan, "cause");
    }
    if (!finding->buffer.size.known &&
        match_any(text, ANY_OF("buffer of %n byte", "], %n byte", "allocation of %n byte"), &found))
        finding->buffer.size = KNOWN(found.numbers[0]);
    if (!finding->buffer.argument.known && scan->process->stage == IN_FACTS &&
        match(text, "argument %u", &found))
        finding->buffer.argument = KNOWN(found.numbers[0]);
    if (match(text, "grid (%u,%u,%u), block (%u,%u,%u)", &found)) {
        finding->kernel.grid = scan_triple(found.numbers);
        finding->kernel.block_size = scan_triple(found.numbers + 3);
    }
    if (!finding->tiles.count && match(text, "s of %n reach %n byte", &found))
        *LIST_ADD(&scan->process->arena, &finding->tiles) = (uint32_t)found.numbers[0];
}

/* The job's own output may come in between; a report's lines are indented. */
static bool read_body(struct scan *scan, struct finding *finding)
{
    struct match found;
    size_t indent = strspn(scan->text, " ");
    const char *text = scan->text + indent;
    if (read_trace(scan, finding, text))
        return true;
    if (match_any(text,
                  ANY_OF("^cause %*:%d: ", "^echo %*:%d: ", "^context %*:%d: ", "^Next: ", "^To silence it",
                         "^- ", "^(", "^and %d more"),
                  &found)) {
        scan->process->stage = IN_NOTES;
        return true;
    }
    read_numbers(scan, finding, text);
    if (!indent)
        return false;
    text_list *list = scan->process->stage == IN_FACTS && !text_starts_with(text, "Suspected")
                          ? &finding->facts
                          : &finding->notes;
    if (match(text, "^seen %n times", &found))
        finding->count = found.numbers[0];
    else if (indent > 2 && list->count)
        scan_add_text(scan, list, "%s %s", list->items[--list->count], text);
    else
        scan_add_text(scan, list, "%s", text);
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    struct log_event *event = scan_event(scan);
    if (event && match(scan->text, "^~%w %*:%d: %*cufence: ", &found))
        return true;
    if (match(scan->text, "SUMMARY: cufence: ", &found))
        return read_summary(scan, found.end);
    if (match(scan->text, "cufence: ", &found))
        return read_headline(scan, found.end);
    if (event && !strstr(scan->text, "Traceback (most"))
        return read_body(scan, &event->finding);
    if (event)
        scan_close(scan);
    return false;
}

const struct format cufence_format = {ANY_OF("cufence: "), read_line, false};
