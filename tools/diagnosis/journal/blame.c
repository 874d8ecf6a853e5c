/* Puts a launch, a copy or a graph's node into a finding. */
#include <string.h>

#include "tools/diagnosis/journal/context.h"
#include "tools/diagnosis/journal/operators.h"
#include "tools/text/kernel_name.h"

enum {
    MOST_LISTED = 256
};

/* The ring also numbers copies and refused launches, which the summary does not count. So this counts back
 * from the summary's number, or on from the last answer. It gives 0 if the ring has lost too much. */
static uint64_t ordinal_of(struct diagnosis_context *diagnosis, const struct journal_launch *wanted)
{
    const struct journal *journal = diagnosis->journal;
    uint64_t *number = &diagnosis->counted.number, *ordinal = &diagnosis->counted.ordinal;
    struct journal_launch launch;
    if (!*number) {
        *number = journal_total(journal, SECTION_LAUNCHES);
        *ordinal = journal->header.launches;
    }
    while (*number != wanted->number) {
        bool back = *number > wanted->number;
        if (!JOURNAL_GET(journal, SECTION_LAUNCHES, *number + !back, &launch) ||
            launch.number != *number + !back)
            return *ordinal == *number ? wanted->number : 0;
        uint64_t counts = launch.kind != LAUNCH_COPY && launch.tick && (*ordinal || !back);
        *ordinal += back ? -counts : counts;
        *number += back ? -UINT64_C(1) : 1;
    }
    return *ordinal;
}

static const char *position_text(const struct diagnosis_context *diagnosis, const struct work *work,
                                 uint64_t ordinal)
{
    struct arena *arena = diagnosis->arena;
    const struct journal_launch *launch = &work->launch;
    if (!launch->number)
        return launch->context ? "while its stream was capturing" : "not submitted";
    bool is_counted = launch->kind != LAUNCH_COPY && launch->tick;
    return arena_printf(
        arena, "%s%son stream %u",
        work->self.flags & LAUNCH_NODE
            ? arena_printf(arena, "node %s of a graph, ", text_number(arena, work->self.number))
            : "",
        ordinal ? arena_printf(arena, "%slaunch %s ", is_counted ? "" : "after ", text_number(arena, ordinal))
                : "",
        launch->stream);
}

struct trace blame_trace(struct diagnosis_context *diagnosis, const struct work *work, uint32_t site)
{
    struct trace trace = describe_site(diagnosis, site, false);
    trace.kernel = work->self.kind == LAUNCH_KERNEL ? work_name(diagnosis, work) : NULL;
    return trace;
}

static void set_kernel(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work)
{
    const struct journal_launch *self = &work->self;
    struct kernel_facts *kernel = &finding->kernel;
    struct journal_kernel record;
    kernel->name = kernel_name_demangle(diagnosis->arena, work_symbol(diagnosis, work));
    kernel->short_name = kernel_name_shorten(diagnosis->arena, kernel->name);
    kernel->grid = (struct triple){true, self->grid[0], self->grid[1], self->grid[2]};
    kernel->block_size = (struct triple){true, self->block[0], self->block[1], self->block[2]};
    JOURNAL_GET(diagnosis->journal, SECTION_KERNELS, self->what, &record);
    builds_describe(diagnosis, finding, record.image);
}

static void add_operation(struct diagnosis_context *diagnosis, struct finding *finding,
                          const struct trace *trace)
{
    const char *backward = operators_backward(diagnosis->arena, trace),
               *library = builds_library_text(diagnosis, finding);
    describe_detail(diagnosis, finding, "operation", trace->operation);
    describe_detail(diagnosis, finding, "backward_op", backward);
    const char *text = text_join(
        diagnosis->arena, trace->operation ? arena_printf(diagnosis->arena, "in %s", trace->operation) : NULL,
        backward ? arena_printf(diagnosis->arena, "in the backward operation %s", backward) : NULL);
    if (text || library)
        FACT(diagnosis, finding, "%s", text_join(diagnosis->arena, text, library));
}

void work_blame(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work)
{
    const struct journal_launch *self = &work->self;
    uint64_t ordinal = work->launch.number ? ordinal_of(diagnosis, &work->launch) : 0;
    const char *position = position_text(diagnosis, work, ordinal);
    finding->blamed.launch = work->launch.number;
    finding->blamed.node = self->number;
    describe_gpu(diagnosis, finding, describe_device_of(diagnosis, work->launch.context));
    finding->traces[TRACE_LAUNCHED] = blame_trace(diagnosis, work, work->launch.site);
    if (self->flags & LAUNCH_NODE) {
        finding->traces[TRACE_CAPTURED] = blame_trace(diagnosis, work, self->site);
        describe_number(diagnosis, finding, "node", (int64_t)self->number);
    }
    if (ordinal)
        describe_number(diagnosis, finding, "launch", (int64_t)ordinal);
    if (work->launch.number)
        describe_number(diagnosis, finding, "stream", work->launch.stream);
    if (self->kind == LAUNCH_KERNEL) {
        set_kernel(diagnosis, finding, work);
        position = arena_printf(diagnosis->arena, "grid (%u,%u,%u), block (%u,%u,%u), %s", self->grid[0],
                                self->grid[1], self->grid[2], self->block[0], self->block[1], self->block[2],
                                position);
    } else {
        finding->call = work_name(diagnosis, work);
    }
    FACT(diagnosis, finding, "%s", position);
    add_operation(diagnosis, finding,
                  &finding->traces[self->flags & LAUNCH_NODE ? TRACE_CAPTURED : TRACE_LAUNCHED]);
}

void work_list_as_candidates(struct diagnosis_context *diagnosis, struct finding *finding,
                             const work_list *list)
{
    for (size_t i = 0; i < list->count && i < MOST_LISTED; i++) {
        const struct work *work = &list->items[i];
        const char *name = work_name(diagnosis, work);
        uint64_t ordinal = work->launch.number ? ordinal_of(diagnosis, &work->launch) : 0;
        struct candidate candidate = {
            .description =
                arena_printf(diagnosis->arena, "%s, %s,%s", name, position_text(diagnosis, work, ordinal),
                             work->self.flags & LAUNCH_NODE ? " captured" : ""),
            .kernel = work->self.kind == LAUNCH_KERNEL ? name : NULL,
            .trace = describe_site(diagnosis, work->self.site, true),
        };
        candidate.trace.kernel = candidate.kernel;
        *LIST_ADD(diagnosis->arena, &finding->candidates) = candidate;
    }
}
