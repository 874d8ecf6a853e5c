#include "tools/readers/logs/scan.h"

#include <stdio.h>
#include <string.h>

#include "tools/text/kernel_name.h"

enum {
    MOST_CITATIONS = 6,
    MOST_TEXTS = 12,
    QUOTED_BEFORE_KEYWORD = 40,
    MOST_FRAMES = 64,
    LONGEST_KEPT = 16 * 1024,
    LONGEST_FUNCTION = 1024,
    MOST_EVENT_BYTES = 64 * 1024
};

static void close_event(struct scan *scan, struct process_state *process)
{
    if (process->owner && !process->tentative)
        log_events_add(&scan->events, &process->event);
    process->owner = NULL;
    arena_release(&process->arena);
}

static void flush_process(struct scan *scan, struct process_state *process)
{
    close_event(scan, process);
    arena_release(&process->traceback.arena);
    process->traceback = (struct traceback){.state = TRACEBACK_OVER};
}

static struct process_state *earliest_event(struct scan *scan)
{
    struct process_state *earliest = NULL;
    for (struct process_state *process = scan->processes; process < scan->processes + scan->process_count;
         process++)
        if (process->owner && (!earliest || process->event.position < earliest->event.position))
            earliest = process;
    return earliest;
}

void scan_flush(struct scan *scan)
{
    for (struct process_state *process; (process = earliest_event(scan));)
        close_event(scan, process);
    for (size_t i = 0; i < scan->process_count; i++)
        flush_process(scan, &scan->processes[i]);
    scan->process_count = 0;
}

static bool same_number(struct maybe left, struct maybe right)
{
    return left.known == right.known && left.value == right.value;
}

static struct process_state *process_of(struct scan *scan, const struct origin *origin)
{
    struct process_state *oldest = scan->processes;
    for (struct process_state *process = scan->processes; process < scan->processes + scan->process_count;
         process++) {
        if (same_number(process->origin.rank, origin->rank) &&
            same_number(process->origin.pid, origin->pid) && strcmp(process->origin.host, origin->host) == 0)
            return process;
        oldest = process->last_seen < oldest->last_seen ? process : oldest;
    }
    struct process_state *process =
        scan->process_count < SCAN_PROCESSES ? &scan->processes[scan->process_count++] : oldest;
    flush_process(scan, process);
    process->origin = *origin;
    return process;
}

void scan_select_process(struct scan *scan, const struct origin *origin)
{
    scan->process = process_of(scan, origin);
    scan->process->last_seen = ++scan->lines_seen;
}

void scan_close(struct scan *scan)
{
    close_event(scan, scan->process);
}

struct log_event *scan_open(struct scan *scan, enum reporter reporter, enum finding_kind kind)
{
    struct process_state *process = scan->process;
    const struct origin *origin = &process->origin;
    close_event(scan, process);
    process->owner = scan->format;
    process->stage = 0;
    process->tentative = false;
    process->kept_bytes = 0;
    process->event = (struct log_event){
        .reporter = reporter,
        .position = scan->lines_seen,
        .finding = {.kind = kind, .certainty = CERTAINTY_OBSERVED, .count = 1},
    };
    process->event.finding.process = (struct process_facts){
        .host = *origin->host ? origin->host : NULL, .pid = origin->pid, .rank = origin->rank};
    scan_cite(scan, "cause");
    scan->follow = true;
    return &process->event;
}

struct log_event *scan_event(struct scan *scan)
{
    return scan->process->owner == scan->format ? &scan->process->event : NULL;
}

/* Shortens `length` to `most` bytes at most, without cutting a UTF-8 character. */
static size_t whole_characters(const char *text, size_t length, size_t most)
{
    if (length <= most)
        return length;
    while (most && (text[most] & 0xc0) == 0x80)
        most--;
    return most;
}

const char *scan_keep(struct scan *scan, struct slice slice)
{
    size_t length = whole_characters(slice.start, slice.length, LONGEST_KEPT);
    scan->process->kept_bytes += length + sizeof(max_align_t);
    return scan->process->kept_bytes > MOST_EVENT_BYTES
               ? "..."
               : arena_copy_n(&scan->process->arena, slice.start, length);
}

struct citation scan_citation(const struct scan *scan, struct arena *arena, const char *role)
{
    const char *text = scan->text + strspn(scan->text, " ");
    if (scan->keyword && scan->keyword - text > LOG_EVENTS_LONGEST_QUOTE / 2)
        text += whole_characters(text, strlen(text), (size_t)(scan->keyword - text) - QUOTED_BEFORE_KEYWORD);
    size_t length = whole_characters(text, strlen(text), LOG_EVENTS_LONGEST_QUOTE - 1);
    return (struct citation){scan->file, scan->line, role, arena_copy_n(arena, text, length)};
}

void scan_cite(struct scan *scan, const char *role)
{
    struct process_state *process = scan->process;
    if (process->event.finding.citations.count < MOST_CITATIONS)
        *LIST_ADD(&process->arena, &process->event.finding.citations) =
            scan_citation(scan, &process->arena, role);
}

void scan_add_text(struct scan *scan, text_list *list, const char *format, ...)
{
    char text[LOG_EVENTS_LONGEST_QUOTE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (list->count < MOST_TEXTS)
        *LIST_ADD(&scan->process->arena, list) = scan_keep(scan, (struct slice){text, strlen(text)});
}

void scan_add_frame(struct scan *scan, frame_list *list, struct frame frame)
{
    if (list->count < MOST_FRAMES)
        *LIST_ADD(&scan->process->arena, list) = frame;
}

struct slice scan_function(struct slice symbol)
{
    static char name[LONGEST_FUNCTION];
    struct arena arena = {0};
    const char *full = kernel_name_demangle(&arena, arena_copy_n(&arena, symbol.start, symbol.length));
    snprintf(name, sizeof name, "%s", kernel_name_shorten(&arena, full));
    arena_release(&arena);
    return (struct slice){name, strlen(name)};
}

void scan_set_property(struct scan *scan, enum property_name name, int weight, const char *format, ...)
{
    struct property *property = &scan->events.properties[name];
    struct arena *arena = &scan->events.report->arena;
    if (property->weight >= weight)
        return;
    va_list args;
    va_start(args, format);
    *property =
        (struct property){arena_vprintf(arena, format, args), weight, scan_citation(scan, arena, "context")};
    va_end(args);
}
