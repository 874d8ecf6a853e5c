#include "tools/readers/logs/logs.h"

#include <errno.h>
#include <string.h>

#include "tools/model/errors.h"
#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/input/lines.h"

static const struct format *const formats[] = {
#define X(name) &name##_format,
    FORMATS(X)
#undef X
};
enum {
    FORMAT_COUNT = sizeof formats / sizeof *formats
};
_Static_assert(FORMAT_COUNT <= 32, "a cue's owners are 32 bits");

struct logs {
    struct line_sink sink; /* first, so that take_line finds the rest */
    struct arena arena;
    struct maybe file_rank;
    struct cues cues;
    struct scan scan;
    struct lines lines;
};

static void take_line(struct line_sink *sink, const char *text, const struct speaker *prefix)
{
    struct logs *logs = (struct logs *)sink;
    struct scan *scan = &logs->scan;
    struct speaker speaker = *prefix;
    if (!speaker.rank.known)
        speaker.rank = logs->file_rank;
    if (!sink->wanted)
        scan_silence(scan);
    scan_listen(scan, &speaker);
    scan->text = text;
    scan->line = sink->number;
    scan->warning = speaker.warning;
    scan->follow = false;
    scan->cue = cues_find(&logs->cues, text, text + strlen(text));
    uint32_t owners = scan->cue ? cues_owners(&logs->cues, text) : 0;
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        scan->format = formats[i];
        if ((owners >> i & 1 || formats[i]->sees_all || scan_draft(scan)) && formats[i]->read(scan))
            break;
    }
    if (scan->follow)
        sink->wanted = SCAN_FOLLOW;
}

static void add_cues(struct logs *logs)
{
    const struct cuda_error *error;
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        for (const char *const *cue = formats[i]->cues; *cue; cue++)
            cues_add(&logs->arena, &logs->cues, *cue, 1U << i);
        for (size_t j = 0; formats[i] == &cuda_format && (error = errors_at(j)); j++)
            cues_add(&logs->arena, &logs->cues, error->message, 1U << i);
    }
}

struct logs *logs_begin(struct report *report)
{
    struct arena arena = {0};
    struct logs *logs = arena_alloc(&arena, sizeof *logs);
    logs->arena = arena;
    logs->sink = (struct line_sink){.cues = &logs->cues, .take = take_line};
    logs->scan.sightings.report = report;
    add_cues(logs);
    return logs;
}

enum logs_result logs_read(struct logs *logs, int descriptor, const char *name)
{
    struct report *report = logs->scan.sightings.report;
    struct unpack *unpack = &logs->lines.decode.unpack;
    bool text = decode_open(&logs->lines.decode, descriptor);
    if (text) {
        logs->scan.file = arena_copy(&report->arena, name);
        logs->file_rank = prefix_rank_of_file(name);
        logs->sink.wanted = 0;
        lines_read(&logs->lines, &logs->sink);
        scan_silence(&logs->scan);
    }
    unpack_close(unpack);
    if (unpack->error || (unpack->damaged && text && !logs->lines.bytes)) {
        errno = unpack->error ? unpack->error : EBADMSG;
        return LOGS_FAILED;
    }
    if (text && unpack->damaged) {
        report->partial = true;
        finding_say(report, &report->notes, "%s is cut or damaged, and could be unpacked only in part", name);
    }
    return text ? LOGS_READ : LOGS_NOT_TEXT;
}

struct sightings *logs_sightings(struct logs *logs)
{
    return &logs->scan.sightings;
}

void logs_release(struct logs *logs)
{
    sightings_release(&logs->scan.sightings);
    struct arena arena = logs->arena;
    arena_release(&arena);
}
