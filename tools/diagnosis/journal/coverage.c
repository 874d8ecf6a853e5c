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

static void add_unchecked(struct report *report, const char *what, uint64_t count)
{
    LIST_EACH (known, &report->coverage.not_checked)
        if (strcmp(known->what, what) == 0) {
            known->count += count;
            return;
        }
    *LIST_ADD(&report->arena, &report->coverage.not_checked) = (struct unchecked){what, count};
}

static void list_unchecked(struct report *report, const struct journal_header *header)
{
    static const char *const names[] = {[MEMORY_PLAIN] = "device buffers",
                                        [MEMORY_POOL] = "device buffers",
                                        [MEMORY_MANAGED] = "managed buffers",
                                        [MEMORY_PINNED] = "pinned or registered buffers",
                                        [MEMORY_MAPPED] = "mappings of the job's own",
                                        [MEMORY_GRAPH] = "buffers that graphs allocate"};
    for (size_t memory = 0; memory < sizeof names / sizeof *names; memory++)
        if (header->unchecked_kinds[memory])
            add_unchecked(report, names[memory], header->unchecked_kinds[memory]);
    if (header->device_arrays || header->images_unsearched)
        add_unchecked(report, "__device__ arrays", header->device_arrays);
    if (header->images_with_malloc || header->images_unsearched)
        add_unchecked(report, "malloc in kernels", 0);
}

static void add_note(struct report *report, text_list *sort, const char *note)
{
    size_t before = report->notes.count;
    coverage_note(report, note);
    if (report->notes.count > before)
        *LIST_ADD(&report->arena, sort) = note;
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
    coverage->unchecked += header->unchecked + header->device_arrays;
    list_unchecked(report, header);
    for (uint64_t id = 1; id <= MOST_NOTES && JOURNAL_GET(journal, SECTION_NOTES, id, &string); id++)
        if (journal_get_text(journal, string))
            add_note(report, header->routine_notes >> (id - 1) & 1 ? &coverage->routine : &coverage->limits,
                     journal_get_text(journal, string));
    if (header->mode == MODE_RECORD)
        add_note(report, &coverage->limits, "In record mode buffers have neither guards nor redzones.");
}

void coverage_note_slack(struct report *report, uint32_t alignment)
{
    unsigned narrower = alignment > 16 ? 16 : alignment > 4 ? 4 : 1;
    if (alignment > 1)
        add_note(report, &report->coverage.routine,
                 arena_printf(
                     &report->arena,
                     "Buffers were aligned to %u bytes, and a read inside that slack goes unseen; --align %u "
                     "narrows it.",
                     alignment, narrower));
}
