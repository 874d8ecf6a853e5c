#include "tools/diagnosis/journal/assertion.h"

#include <string.h>

#include "tools/readers/binaries/conditions.h"
#include "tools/readers/logs/scan.h"
#include "tools/text/kernel_name.h"

enum {
    LONGEST_OUTPUT = 16 << 10,
    LONGEST_CONDITION = 300,
    MOST_QUOTED = 3
};

static const char *keep(struct arena *arena, struct slice slice)
{
    return arena_copy_n(arena, slice.start, slice.length);
}

struct assertion assertion_read(const struct diagnosis_context *diagnosis)
{
    struct arena *arena = diagnosis->arena;
    const struct trailer_entry *output = journal_get_trailer(diagnosis->journal, "driver output");
    char *rest = output && output->value_size <= LONGEST_OUTPUT
                     ? arena_copy_n(arena, output->value, output->value_size)
                     : NULL;
    struct match found;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (match(line, "^%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.$", &found))
            return (struct assertion){keep(arena, found.texts[2]),    keep(arena, found.texts[0]),
                                      keep(arena, found.texts[1]),    (uint32_t)found.numbers[0],
                                      scan_triple(found.numbers + 1), scan_triple(found.numbers + 4)};
    return (struct assertion){0};
}

bool assertion_is_in(const struct diagnosis_context *diagnosis, const struct assertion *assertion,
                     const struct work *work)
{
    if (!assertion->function || work->self.kind != LAUNCH_KERNEL)
        return false;
    const char *name = work_name(diagnosis, work),
               *function = kernel_name_shorten(diagnosis->arena, assertion->function);
    return strcmp(name, function) == 0 ||
           text_ends_with(name, arena_printf(diagnosis->arena, "::%s", function));
}

/* A line of generated code is of no use to the reader, who gets the line that it was compiled from. */
void assertion_quote(struct diagnosis_context *diagnosis, struct finding *finding,
                     const struct assertion *assertion)
{
    const struct triple *block = &assertion->block, *thread = &assertion->thread;
    const char *place =
        stack_is_generated(assertion->file)
            ? ""
            : arena_printf(diagnosis->arena, " at %s:%u,", text_file_name(assertion->file), assertion->line);
    FACT(diagnosis, finding, "`%.*s` failed%s in block (%u,%u,%u), thread (%u,%u,%u)", LONGEST_CONDITION,
         assertion->condition, place, block->x, block->y, block->z, thread->x, thread->y, thread->z);
    describe_detail(diagnosis, finding, "assertion", assertion->condition);
    finding->kernel.file = assertion->file;
    finding->kernel.line = assertion->line;
    finding->kernel.block = *block;
    finding->kernel.thread = *thread;
}

void assertion_quote_code(struct diagnosis_context *diagnosis, struct finding *finding,
                          const struct work *work)
{
    struct journal_kernel kernel;
    const char *symbol = work ? work_symbol(diagnosis, work) : NULL, *quoted = NULL;
    JOURNAL_GET(diagnosis->journal, SECTION_KERNELS, symbol ? work->self.what : 0, &kernel);
    const struct trailer_entry *image = symbol ? builds_image(diagnosis, kernel.image) : NULL;
    text_list conditions =
        image ? conditions_of_kernel(diagnosis->arena, image->value, image->value_size, symbol)
              : (text_list){0};
    for (size_t i = 0; i < conditions.count && conditions.count <= MOST_QUOTED; i++)
        quoted =
            text_join(diagnosis->arena, quoted, arena_printf(diagnosis->arena, "`%s`", conditions.items[i]));
    if (conditions.count == 1) {
        FACT(diagnosis, finding, "%s failed, the kernel's only assertion", quoted);
        describe_detail(diagnosis, finding, "assertion", conditions.items[0]);
    } else {
        FACT(diagnosis, finding, "one of the kernel's assertions failed%s%s",
             quoted ? ": " : " (CUDA_ERROR_ASSERT)", text_or_empty(quoted));
    }
}
