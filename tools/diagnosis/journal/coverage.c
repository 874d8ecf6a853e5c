#include "tools/diagnosis/journal/coverage.h"

#include <string.h>

#include "interpose/shared/options/options.h"

enum {
    MOST_NOTES = 64,
    MOST_NOTES_IN_ALL = 256
};

void coverage_note(struct report *report, const char *note)
{
    if (report->notes.count >= MOST_NOTES_IN_ALL)
        return;
    LIST_EACH (known, &report->notes)
        if (strcmp(*known, note) == 0)
            return;
    *LIST_ADD(&report->arena, &report->notes) = note;
}

void coverage_add(struct report *report, const struct journal *journal)
{
    const struct journal_header *header = &journal->header;
    struct coverage *coverage = &report->coverage;
    uint32_t string;
    coverage->known = true;
    coverage->launches += header->launches;
    coverage->guarded += header->guarded;
    coverage->redzoned += header->redzoned;
    coverage->unchecked += header->unchecked;
    for (uint64_t id = 1; id <= MOST_NOTES && JOURNAL_GET(journal, SECTION_NOTES, id, &string); id++)
        if (journal_get_text(journal, string))
            coverage_note(report, journal_get_text(journal, string));
    if (header->mode == MODE_RECORD)
        coverage_note(report, "In record mode buffers have neither guards nor redzones.");
}

void coverage_note_slack(struct report *report, uint32_t alignment)
{
    unsigned narrower = alignment > 16 ? 16 : alignment > 4 ? 4 : 1;
    if (alignment > 1)
        finding_add_line(
            report, &report->notes,
            "Buffers were aligned to %u bytes, and a read inside that slack goes unseen; --align %u "
            "narrows it.",
            alignment, narrower);
}
