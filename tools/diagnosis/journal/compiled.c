#include "tools/diagnosis/journal/compiled.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LINES = 8
};

/* A bad index is the likeliest mistake in a fused kernel. */
static bool takes_an_index(const char *operators)
{
    return strstr(operators, "index") || strstr(operators, "embedding") || strstr(operators, "gather") ||
           (strstr(operators, "scatter") && !strstr(operators, "_scatter"));
}

static void add_line(struct diagnosis_context *diagnosis, frame_list *frames, size_t *indexing, char *fields)
{
    const char *operators = strsep(&fields, "\t"), *line = strsep(&fields, "\t"),
               *function = strsep(&fields, "\t");
    if (!fields || frames->count == MOST_LINES)
        return;
    struct frame frame = {arena_copy(diagnosis->arena, fields), arena_copy(diagnosis->arena, function),
                          .line = (uint32_t)strtoul(line, NULL, 10)};
    frame.source = symbols_source(diagnosis->symbols, frame.file, frame.line);
    size_t place = takes_an_index(operators) ? (*indexing)++ : frames->count;
    (void)LIST_ADD(diagnosis->arena, frames);
    memmove(frames->items + place + 1, frames->items + place, (frames->count - 1 - place) * sizeof frame);
    frames->items[place] = frame;
}

/* A line that is no call allocates for the next one. */
static frame_list sources_of(struct diagnosis_context *diagnosis, const struct frame *generated)
{
    const char *name = text_file_name(generated->file);
    const struct trailer_entry *map = journal_get_trailer(
        diagnosis->journal, arena_printf(diagnosis->arena, "compiled %.*s", (int)strcspn(name, "."), name));
    frame_list frames = {0};
    if (!map || !journal_spend(diagnosis->journal, map->value_size / 64))
        return frames;
    struct arena scratch = {0};
    size_t indexing = 0;
    unsigned long found = 0;
    for (char *rest = arena_copy_n(&scratch, map->value, map->value_size), *fields;
         (fields = strsep(&rest, "\n"));) {
        unsigned long call = strtoul(strsep(&fields, "\t"), NULL, 10);
        found = !found && call >= generated->line ? call : found;
        if (found && call == found)
            add_line(diagnosis, &frames, &indexing, fields);
    }
    arena_release(&scratch);
    return frames;
}

void compiled_add_sources(struct diagnosis_context *diagnosis, struct trace *trace)
{
    LIST_EACH (frame, &trace->python)
        if (stack_is_generated(frame->file)) {
            trace->compiled = sources_of(diagnosis, frame);
            return;
        }
}
