#include "tools/readers/logs/logs.h"

#include <string.h>

#include "tools/model/errors.h"
#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/formats/words.h"
#include "tools/readers/logs/input/lines.h"

static const struct format *const formats[] = {
#define X(name) &name##_format,
    FORMATS(X)
#undef X
};
enum {
    FORMAT_COUNT = sizeof formats / sizeof *formats
};
_Static_assert(FORMAT_COUNT < 32, "keywords_owners gives one bit to each format, and one to alarms");

struct logs {
    struct line_sink sink; /* must come first: take_line casts its address to this struct */
    struct arena arena;
    struct maybe file_rank;
    struct keywords keywords;
    struct scan scan;
    struct lines lines;
};

static void take_line(struct line_sink *sink, const char *text, const struct origin *prefix)
{
    struct logs *logs = (struct logs *)sink;
    struct scan *scan = &logs->scan;
    struct origin origin = *prefix;
    if (!origin.rank.known)
        origin.rank = logs->file_rank;
    /* Lines were skipped before this one, so no earlier message can go on. */
    if (!sink->wanted)
        scan_flush(scan);
    scan_select_process(scan, &origin);
    scan->text = text;
    scan->line = sink->number;
    scan->warning = origin.warning;
    scan->follow = false;
    uint32_t owners = keywords_owners(&logs->keywords, text, &scan->keyword);
    scan->alarming = owners & KEYWORDS_ALARM || origin.error;
    scan->of_gpu = scan->alarming && words_speak_of_gpu(text);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        scan->format = formats[i];
        if ((owners >> i & 1 || formats[i]->sees_all || scan_event(scan)) && formats[i]->read(scan))
            break;
    }
    if (scan->follow)
        sink->wanted = SCAN_FOLLOW;
}

static void add_keywords(struct logs *logs)
{
    const struct cuda_error *error;
    for (const char *const *alarm = words_alarms; *alarm; alarm++)
        keywords_add(&logs->arena, &logs->keywords, *alarm, KEYWORDS_ALARM);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        for (const char *const *keyword = formats[i]->keywords; *keyword; keyword++)
            keywords_add(&logs->arena, &logs->keywords, *keyword, 1U << i);
        for (size_t j = 0; formats[i] == &cuda_format && (error = errors_at(j)); j++)
            keywords_add(&logs->arena, &logs->keywords, error->message, 1U << i);
    }
}

struct logs *logs_begin(struct report *report)
{
    struct arena arena = {0};
    struct logs *logs = arena_alloc(&arena, sizeof *logs);
    logs->arena = arena;
    logs->sink = (struct line_sink){.keywords = &logs->keywords, .take = take_line};
    logs->scan.events.report = report;
    add_keywords(logs);
    return logs;
}

enum logs_result logs_read(struct logs *logs, struct decompress *input, const char *name)
{
    logs->scan.file = arena_copy(&logs->scan.events.report->arena, name);
    logs->file_rank = prefix_rank_of_file(name);
    logs->lines.input = input;
    if (!lines_read(&logs->lines, &logs->sink))
        return LOGS_NOT_TEXT;
    scan_flush(&logs->scan);
    if (logs->lines.given_up)
        return logs->lines.empty ? LOGS_NOT_TEXT : LOGS_TEXT_ENDS;
    return logs->lines.empty ? LOGS_EMPTY : LOGS_READ;
}

struct log_events *logs_events(struct logs *logs)
{
    return &logs->scan.events;
}

void logs_release(struct logs *logs)
{
    log_events_release(&logs->scan.events);
    struct arena arena = logs->arena;
    arena_release(&arena);
}
