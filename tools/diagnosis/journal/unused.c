#include "tools/diagnosis/journal/unused.h"

#include <string.h>

#include "tools/text/text.h"

enum {
    MOST_LINES_NOTED = 10
};

struct unused_line {
    const char *text; /* "KIND PLACE" */
    unsigned number;
    bool matched;
};

static const char *text_of(struct arena *arena, const struct suppression *suppression)
{
    return arena_printf(arena, "%s %s", suppression->kind, suppression->place);
}

static struct unused_line *line_for(struct unused *unused, const char *text, unsigned number)
{
    struct arena *arena = &unused->by_text.arena;
    struct unused_line *line = index_get(&unused->by_text, text);
    if (line)
        return line;
    line = arena_alloc(arena, sizeof *line);
    *line = (struct unused_line){.text = arena_copy(arena, text), .number = number};
    *LIST_ADD(arena, &unused->lines) = line;
    return index_put(&unused->by_text, line->text, line);
}

static void index_strings(struct index *strings, const struct journal *journal)
{
    const char *text;
    for (uint32_t at = 1; (text = journal_get_text(journal, at)); at += (uint32_t)strlen(text) + 1)
        index_put(strings, text, strings);
}

/* A line that prevents its bug leaves no finding to match. It has matched if the job called from its place,
 * which is then among the journal's strings: even a summary keeps those. */
void unused_add(struct unused *unused, const struct journal *journal)
{
    struct index strings = {0};
    struct journal scratch = *journal;
    struct suppression suppression;
    scratch.arena = &strings.arena;
    scratch.allowance = &(uint64_t){*journal->allowance};
    char *rest = (char *)journal_get_text(&scratch, journal->header.suppressions);
    for (unsigned number = 1; rest; number++) {
        if (suppression_parse(strsep(&rest, "\n"), &suppression) != SUPPRESSION_FOUND)
            continue;
        struct unused_line *line = line_for(unused, text_of(&strings.arena, &suppression), number);
        if (line->matched || !(suppression_pads(&suppression) || suppression_spares_quarantine(&suppression)))
            continue;
        if (!strings.entries)
            index_strings(&strings, &scratch);
        line->matched = index_get(&strings, suppression.place) != NULL;
    }
    index_release(&strings);
}

void unused_strike(struct unused *unused, const struct suppression *suppression)
{
    struct unused_line *line = index_get(&unused->by_text, text_of(&unused->by_text.arena, suppression));
    if (line)
        line->matched = true;
}

void unused_finish(struct unused *unused, struct report *report)
{
    size_t count = 0;
    LIST_EACH (line, &unused->lines)
        if (!(*line)->matched && ++count <= MOST_LINES_NOTED)
            finding_add_line(report, &report->notes, "Suppression line %u matched nothing: %s",
                             (*line)->number, (*line)->text);
    if (count > MOST_LINES_NOTED)
        finding_add_line(report, &report->notes, "%s matched nothing either.",
                         text_count(&report->arena, count - MOST_LINES_NOTED, "other line", "other lines"));
    index_release(&unused->by_text);
}
