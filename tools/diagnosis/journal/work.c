#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/journal/context.h"
#include "tools/text/kernel_name.h"

enum {
    MOST_PENDING = 48,
    MOST_LISTED = 32,
    MOST_KEPT = 16384,
    MOST_OWN_BUFFERS = 64
};

/* The id of the first buffer that belongs to this kept launch, or to a later one. */
static uint64_t first_kept_buffer(const struct journal *journal, uint64_t kept)
{
    struct journal_kept_buffer record;
    uint64_t low = 0;
    for (uint64_t high = journal_held(journal, SECTION_KEPT_BUFFERS); low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (JOURNAL_GET(journal, SECTION_KEPT_BUFFERS, middle + 1, &record) && record.kept < kept)
            low = middle + 1;
        else
            high = middle;
    }
    return low + 1;
}

static void add_own_buffers(const struct diagnosis_context *diagnosis, struct work *work, uint64_t kept)
{
    struct journal_kept_buffer record;
    for (uint64_t id = first_kept_buffer(diagnosis->journal, kept);
         work->own_buffers.count < MOST_OWN_BUFFERS &&
         JOURNAL_GET(diagnosis->journal, SECTION_KEPT_BUFFERS, id, &record) && record.kept == kept;
         id++)
        *LIST_ADD(diagnosis->arena, &work->own_buffers) = record.buffer;
}

work_list work_kept(const struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    work_list list = {0};
    struct journal_launch record, graph = {0};
    for (uint64_t i = 0; i < evidence->kept_count && i < MOST_KEPT &&
                         JOURNAL_GET(diagnosis->journal, SECTION_KEPT, evidence->kept + i, &record);
         i++) {
        bool is_node = record.flags & LAUNCH_NODE;
        if (is_node && list.count && list.items[list.count - 1].self.kind == LAUNCH_GRAPH)
            list.count--; /* the graph's nodes replace the graph's own entry */
        if (!is_node)
            graph = record;
        struct work work = {graph, record,
                            .bytes = journal_get_bytes(diagnosis->journal, SECTION_KEPT, &record)};
        add_own_buffers(diagnosis, &work, evidence->kept + i);
        *LIST_ADD(diagnosis->arena, &list) = work;
    }
    return list;
}

struct search {
    uint64_t done;
    bool open;    /* the stream's first unfinished launch may lie further back */
    size_t place; /* the index of that launch in the result, plus 1 */
};

static size_t open_streams(const struct diagnosis_context *diagnosis, struct search *streams, uint64_t count)
{
    size_t open = 0;
    for (uint64_t id = 1; id <= count; id++) {
        struct journal_stream stream;
        JOURNAL_GET(diagnosis->journal, SECTION_STREAMS, id, &stream);
        streams[id] = (struct search){stream.done, stream.launched > stream.done, 0};
        open += streams[id].open;
    }
    return open;
}

static int by_number(const void *one, const void *other)
{
    uint64_t a = ((const struct work *)one)->launch.number, b = ((const struct work *)other)->launch.number;
    return (a > b) - (a < b);
}

work_list work_pending(const struct diagnosis_context *diagnosis, bool all)
{
    const struct journal *journal = diagnosis->journal;
    uint64_t count = journal_held(journal, SECTION_STREAMS),
             newest = journal_total(journal, SECTION_LAUNCHES);
    struct arena scratch = {0};
    struct search *streams = arena_alloc(&scratch, (count + 1) * sizeof *streams);
    size_t open = open_streams(diagnosis, streams, count);
    work_list list = {0};
    struct journal_launch launch;
    /* The newest few launches are always read, because one that is still being submitted does not yet show in
     * its stream's record. */
    for (uint64_t back = 0; back < journal_held(journal, SECTION_LAUNCHES) && (open || back < MOST_PENDING) &&
                            !(all && list.count == MOST_PENDING);
         back++) {
        if (!JOURNAL_GET(journal, SECTION_LAUNCHES, newest - back, &launch) ||
            launch.number != newest - back || !launch.stream || launch.stream > count ||
            (launch.flags & LAUNCH_REFUSED))
            continue;
        struct search *stream = &streams[launch.stream];
        if (launch.tick && launch.tick <= stream->done) {
            open -= stream->open;
            stream->open = false;
            continue;
        }
        if (all || !stream->place || !list.items) {
            (void)LIST_ADD(diagnosis->arena, &list);
            stream->place = list.count;
        }
        list.items[stream->place - 1] =
            (struct work){launch, launch, .bytes = journal_get_bytes(journal, SECTION_LAUNCHES, &launch)};
    }
    arena_release(&scratch);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_number);
    return list;
}

bool work_is_blocked(const struct work *work, const work_list *list)
{
    if (work->launch.after_stream)
        LIST_EACH (other, list)
            if (other->launch.stream == work->launch.after_stream && other->launch.tick &&
                other->launch.tick <= work->launch.after_tick)
                return true;
    return false;
}

static struct journal_kernel kernel_of(const struct diagnosis_context *diagnosis, const struct work *work)
{
    struct journal_kernel kernel;
    JOURNAL_GET(diagnosis->journal, SECTION_KERNELS, work->self.kind == LAUNCH_KERNEL ? work->self.what : 0,
                &kernel);
    return kernel;
}

const char *work_symbol(const struct diagnosis_context *diagnosis, const struct work *work)
{
    return journal_get_text(diagnosis->journal, kernel_of(diagnosis, work).name);
}

const char *work_name(const struct diagnosis_context *diagnosis, const struct work *work)
{
    const char *name =
        work->self.kind != LAUNCH_KERNEL
            ? journal_get_text(diagnosis->journal, work->self.what)
            : kernel_name_shorten(diagnosis->arena,
                                  kernel_name_demangle(diagnosis->arena, work_symbol(diagnosis, work)));
    return name ? name : "an unnamed kernel";
}

bool work_holds_pc(const struct work *work, const struct journal_evidence *evidence)
{
    return work->self.kind == LAUNCH_KERNEL && work->self.what && work->self.what == evidence->pc_kernel;
}

bool work_is_collective(const struct diagnosis_context *diagnosis, const struct work *work)
{
    return kernel_name_is_collective(work_symbol(diagnosis, work));
}

size_t work_word_count(const struct work *work)
{
    return work->bytes ? work->self.size / sizeof(uint64_t) : 0;
}

uint64_t work_word(const struct work *work, size_t index)
{
    uint64_t word = 0;
    if (work->self.kind == LAUNCH_KERNEL || index % 2 == 0)
        memcpy(&word, work->bytes + index * sizeof word, sizeof word);
    return word;
}

int work_argument_of(const struct diagnosis_context *diagnosis, const struct work *work, size_t index,
                     size_t *size)
{
    struct journal_kernel kernel = kernel_of(diagnosis, work);
    struct journal_parameter parameter;
    size_t offset = index * sizeof(uint64_t);
    *size = 0;
    /* Parameters are in order of offset. */
    for (uint32_t low = 0, high = kernel.layout ? kernel.parameter_count : 0; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!JOURNAL_GET(diagnosis->journal, SECTION_LAYOUTS, (uint64_t)kernel.layout + middle, &parameter) ||
            offset < parameter.offset) {
            high = middle;
        } else if (offset >= (size_t)parameter.offset + parameter.size) {
            low = middle + 1;
        } else {
            *size = parameter.size;
            return (int)middle;
        }
    }
    return -1;
}

bool work_references(const struct work *work, const struct journal_buffer *buffer)
{
    for (size_t i = 0; i < work_word_count(work); i++)
        if (work_word(work, i) && work_word(work, i) - buffer->address <= buffer->size)
            return true;
    return false;
}

const struct journal_buffer *work_own_buffer(const struct work *work, const struct journal_buffer *buffer)
{
    LIST_EACH (own, &work->own_buffers)
        if (journal_buffers_overlap(own, buffer))
            return own;
    return NULL;
}

/* A word in a large struct may be left over from the stack, so the smallest parameter that points into the
 * buffer wins. */
int work_argument_for(const struct diagnosis_context *diagnosis, const struct work *work,
                      const struct journal_buffer *buffer)
{
    int best = -1;
    size_t least = SIZE_MAX, size;
    for (size_t i = 0; i < work_word_count(work); i++) {
        int argument = work_word(work, i) - buffer->address <= buffer->size
                           ? work_argument_of(diagnosis, work, i, &size)
                           : -1;
        if (argument >= 0 && size < least) {
            best = argument;
            least = size;
        }
    }
    return best;
}

static const char *launch_position(const struct diagnosis_context *diagnosis, const struct work *work)
{
    const char *number = text_number(diagnosis->arena, work->launch.number);
    if (!work->launch.number)
        return work->launch.context ? "while its stream was capturing" : "not submitted";
    if (work->self.flags & LAUNCH_NODE)
        return arena_printf(diagnosis->arena, "node %s of a graph, launch %s on stream %u",
                            text_number(diagnosis->arena, work->self.number), number, work->launch.stream);
    return arena_printf(diagnosis->arena, "launch %s on stream %u", number, work->launch.stream);
}

/* Autograd's nodes are the only frames that show which operation is being differentiated. */
static const char *backward_operation(struct diagnosis_context *diagnosis, const struct trace *trace)
{
    LIST_EACH (frame, &trace->native) {
        const char *apply = frame->function && strstr(frame->function, "Backward")
                                ? strstr(frame->function, "::apply")
                                : NULL,
                   *start = apply;
        while (start && start > frame->function && start[-1] != ':')
            start--;
        if (apply && memmem(start, (size_t)(apply - start), "Backward", strlen("Backward")))
            return arena_copy_n(diagnosis->arena, start, (size_t)(apply - start));
    }
    return NULL;
}

void work_blame(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work)
{
    const struct journal_launch *self = &work->self;
    struct kernel_facts *kernel = &finding->kernel;
    describe_gpu(diagnosis, finding, describe_device_of(diagnosis, work->launch.context));
    if (self->kind == LAUNCH_KERNEL) {
        kernel->name = kernel_name_demangle(diagnosis->arena, work_symbol(diagnosis, work));
        kernel->short_name = kernel_name_shorten(diagnosis->arena, kernel->name);
        kernel->grid = (struct triple){true, self->grid[0], self->grid[1], self->grid[2]};
        kernel->block_size = (struct triple){true, self->block[0], self->block[1], self->block[2]};
        FACT(diagnosis, finding, "grid (%u,%u,%u), block (%u,%u,%u), %s", self->grid[0], self->grid[1],
             self->grid[2], self->block[0], self->block[1], self->block[2], launch_position(diagnosis, work));
    } else {
        finding->call = work_name(diagnosis, work);
        FACT(diagnosis, finding, "%s", launch_position(diagnosis, work));
    }
    finding->traces[TRACE_LAUNCHED] = describe_site(diagnosis, work->launch.site, false);
    finding->traces[TRACE_LAUNCHED].kernel = kernel->short_name;
    if (self->flags & LAUNCH_NODE) {
        finding->traces[TRACE_CAPTURED] = describe_site(diagnosis, self->site, false);
        finding->traces[TRACE_CAPTURED].kernel = kernel->short_name;
        describe_number(diagnosis, finding, "node", (int64_t)self->number);
    }
    if (work->launch.number) {
        describe_number(diagnosis, finding, "launch", (int64_t)work->launch.number);
        describe_number(diagnosis, finding, "stream", work->launch.stream);
    }
    const char *operation = backward_operation(
        diagnosis, &finding->traces[self->flags & LAUNCH_NODE ? TRACE_CAPTURED : TRACE_LAUNCHED]);
    describe_detail(diagnosis, finding, "backward_op", operation);
    if (operation)
        FACT(diagnosis, finding, "in the backward operation %s", operation);
    if (self->kind == LAUNCH_KERNEL)
        builds_describe(diagnosis, finding, kernel_of(diagnosis, work).image);
}

void work_list_as_candidates(struct diagnosis_context *diagnosis, struct finding *finding,
                             const work_list *list)
{
    for (size_t i = 0; i < list->count && i < MOST_LISTED; i++) {
        const struct work *work = &list->items[i];
        const char *name = work_name(diagnosis, work);
        struct candidate candidate = {
            .description = arena_printf(diagnosis->arena, "%s, %s,%s", name, launch_position(diagnosis, work),
                                        work->self.flags & LAUNCH_NODE ? " captured" : ""),
            .kernel = work->self.kind == LAUNCH_KERNEL ? name : NULL,
            .trace = describe_site(diagnosis, work->self.site, true),
        };
        candidate.trace.kernel = candidate.kernel;
        *LIST_ADD(diagnosis->arena, &finding->candidates) = candidate;
    }
}
