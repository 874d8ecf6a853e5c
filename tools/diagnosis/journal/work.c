#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/journal/context.h"
#include "tools/text/kernel_name.h"

enum {
    NEWEST_PENDING = 48,
    MOST_PENDING = 512,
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

struct stream_search {
    struct journal_stream record;
    bool open;    /* the stream's first unfinished launch may lie further back */
    size_t place; /* the index of that launch in the result, plus 1 */
};

struct search {
    const struct diagnosis_context *diagnosis;
    bool all;
    struct stream_search *streams; /* by id */
    uint64_t stream_count, open;
    work_list found;
};

static void open_streams(struct search *search, struct arena *scratch)
{
    const struct journal *journal = search->diagnosis->journal;
    search->stream_count = journal_held(journal, SECTION_STREAMS);
    search->streams = arena_alloc(scratch, (search->stream_count + 1) * sizeof *search->streams);
    for (uint64_t id = 1; id <= search->stream_count; id++) {
        struct stream_search *stream = &search->streams[id];
        JOURNAL_GET(journal, SECTION_STREAMS, id, &stream->record);
        stream->open = stream->record.launched > stream->record.done;
        search->open += stream->open;
    }
}

static bool adds_nothing(const work_list *list, const struct journal_launch *launch)
{
    if (list->count < NEWEST_PENDING)
        return false;
    LIST_EACH (work, list)
        if (list->count == MOST_PENDING ||
            (work->launch.what == launch->what && work->launch.stream == launch->stream))
            return true;
    return false;
}

/* Launches come here newest first. */
static void consider(struct search *search, enum journal_section_name section,
                     const struct journal_launch *launch)
{
    work_list *list = &search->found;
    if (!launch->stream || launch->stream > search->stream_count || (launch->flags & LAUNCH_REFUSED))
        return;
    struct stream_search *stream = &search->streams[launch->stream];
    if (launch->tick && launch->tick <= stream->record.done) {
        search->open -= stream->open;
        stream->open = false;
        return;
    }
    if (search->all && adds_nothing(list, launch))
        return;
    if (search->all || !stream->place || !list->items) {
        (void)LIST_ADD(search->diagnosis->arena, list);
        stream->place = list->count;
    }
    list->items[stream->place - 1] = (struct work){
        *launch, *launch, .bytes = journal_get_bytes(search->diagnosis->journal, section, launch)};
}

/* The ring is read back to the newest overdue launch, and then those. The newest few launches are always
 * read, because one that is still being submitted does not yet show in its stream's record. */
static void search_launches(struct search *search)
{
    const struct journal *journal = search->diagnosis->journal;
    uint64_t newest = journal_total(journal, SECTION_LAUNCHES),
             overdue = journal_held(journal, SECTION_OVERDUE);
    struct journal_launch launch, last_overdue;
    JOURNAL_GET(journal, SECTION_OVERDUE, overdue, &last_overdue);
    for (uint64_t back = 0; back < journal_held(journal, SECTION_LAUNCHES) &&
                            newest - back > last_overdue.number && (search->open || back < NEWEST_PENDING);
         back++)
        if (JOURNAL_GET(journal, SECTION_LAUNCHES, newest - back, &launch) && launch.number == newest - back)
            consider(search, SECTION_LAUNCHES, &launch);
    for (uint64_t before = UINT64_MAX; JOURNAL_GET(journal, SECTION_OVERDUE, overdue, &launch); overdue--)
        if (launch.number && launch.number < before) {
            before = launch.number;
            consider(search, SECTION_OVERDUE, &launch);
        }
}

static int by_number(const void *one, const void *other)
{
    uint64_t a = ((const struct work *)one)->launch.number, b = ((const struct work *)other)->launch.number;
    return (a > b) - (a < b);
}

work_list work_pending(const struct diagnosis_context *diagnosis, bool all)
{
    struct arena scratch = {0};
    struct search search = {diagnosis, .all = all};
    open_streams(&search, &scratch);
    search_launches(&search);
    work_list list = {.items = search.found.items};
    LIST_EACH (work, &search.found)
        if (all || !journal_stream_lost_first(&search.streams[work->launch.stream].record, work->launch.tick))
            list.items[list.count++] = *work;
    arena_release(&scratch);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_number);
    return list;
}

bool work_is_lost(const struct diagnosis_context *diagnosis, const work_list *known)
{
    struct journal_stream stream;
    size_t lost = 0;
    for (uint64_t id = 1; JOURNAL_GET(diagnosis->journal, SECTION_STREAMS, id, &stream); id++)
        lost += journal_stream_lost_first(&stream, 0);
    LIST_EACH (work, known)
        lost -= JOURNAL_GET(diagnosis->journal, SECTION_STREAMS, work->launch.stream, &stream) &&
                journal_stream_lost_first(&stream, 0);
    return lost != 0;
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
                     struct journal_parameter *found)
{
    struct journal_kernel kernel = kernel_of(diagnosis, work);
    struct journal_parameter parameter;
    size_t offset = index * sizeof(uint64_t);
    *found = (struct journal_parameter){0};
    /* Parameters are in order of offset. */
    for (uint32_t low = 0, high = kernel.layout ? kernel.parameter_count : 0; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!JOURNAL_GET(diagnosis->journal, SECTION_LAYOUTS, (uint64_t)kernel.layout + middle, &parameter) ||
            offset < parameter.offset) {
            high = middle;
        } else if (offset >= (size_t)parameter.offset + parameter.size) {
            low = middle + 1;
        } else {
            *found = parameter;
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

bool work_is_blamed(const struct work *work, const struct finding *finding)
{
    return work->launch.number && work->launch.number == finding->blamed.launch &&
           work->self.number == finding->blamed.node;
}
