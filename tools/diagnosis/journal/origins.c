#include "tools/diagnosis/journal/origins.h"

#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/journal/buffers.h"
#include "tools/diagnosis/journal/operators.h"
#include "tools/model/dtype.h"

enum {
    MOST_ARGUMENTS = 16,
    MOST_FORWARD_TRIES = 24
};

/* A walk back in time from one work, over what was given one buffer. */
struct walk {
    struct diagnosis_context *diagnosis;
    const struct work *from;
    const struct journal_buffer *buffer;
    const work_list *kept;
    size_t nodes_left;
    uint64_t number; /* of the launch that it has come to */
    struct work found;
};

/* The ids of the strings that are the work's place and name. A journal stores each string once. */
static uint64_t call_of(const struct journal *journal, const struct work *work)
{
    struct journal_site site;
    struct journal_kernel kernel;
    journal_get_site(journal, work->self.site, &site);
    JOURNAL_GET(journal, SECTION_KERNELS, work->self.kind == LAUNCH_KERNEL ? work->self.what : 0, &kernel);
    return (uint64_t)site.key << 32 | kernel.name;
}

/* An earlier round of a loop, or an autotuner's trial, is no source. */
static bool counts(const struct walk *walk, const struct work *work)
{
    const struct journal *journal = walk->diagnosis->journal;
    const struct journal_buffer *own = work_own_buffer(work, walk->buffer);
    if (own && own->id != walk->buffer->id)
        return false;
    for (size_t i = 0; i < work_word_count(work); i++)
        if (work_word(work, i) - walk->buffer->address < walk->buffer->size &&
            call_of(journal, work) != call_of(journal, walk->from) &&
            buffers_is_pointer(walk->diagnosis, work, i))
            return true;
    return false;
}

/* The earlier nodes of its graph come first. Other graphs' nodes are not on record. */
static bool step_back(struct walk *walk)
{
    const struct journal *journal = walk->diagnosis->journal;
    struct journal_launch launch;
    while (walk->from->self.flags & LAUNCH_NODE && walk->nodes_left) {
        walk->found = walk->kept->items[--walk->nodes_left];
        if (walk->found.launch.number == walk->from->launch.number &&
            walk->found.self.number < walk->from->self.number && counts(walk, &walk->found))
            return true;
    }
    while (walk->number > walk->buffer->born && journal_has_allowance_to_spare(journal) &&
           JOURNAL_GET(journal, SECTION_LAUNCHES, --walk->number, &launch) && launch.number == walk->number) {
        walk->found =
            (struct work){launch, launch, .bytes = journal_get_bytes(journal, SECTION_LAUNCHES, &launch)};
        if (!(launch.flags & LAUNCH_REFUSED) && counts(walk, &walk->found))
            return true;
    }
    return false;
}

static struct finding_argument argument_of(struct walk walk)
{
    struct diagnosis_context *diagnosis = walk.diagnosis;
    struct finding_argument argument = {.buffer = buffers_facts(diagnosis, walk.buffer, walk.from),
                                        .is_new = walk.buffer->born == walk.from->launch.number,
                                        .outside_graph = walk.from->self.flags & LAUNCH_NODE &&
                                                         walk.from->self.number > 1 && !walk.kept->count};
    if (step_back(&walk)) {
        const char *name = work_name(diagnosis, &walk.found);
        argument.last_given = blame_trace(diagnosis, &walk.found, walk.found.self.site);
        argument.last_work = argument.last_given.operation         ? argument.last_given.operation
                             : walk.found.self.kind != LAUNCH_COPY ? name
                             : strcasestr(name, "memset")          ? "a memset"
                                                                   : "a copy";
    }
    return argument;
}

/* Keeps the latest work that any walk finds in the operator that `backward` differentiates. */
static void look_for_forward(struct walk walk, const char *backward, struct finding *finding,
                             uint64_t *latest)
{
    struct diagnosis_context *diagnosis = walk.diagnosis;
    for (int tries = 0; tries < MOST_FORWARD_TRIES && step_back(&walk) && walk.found.launch.number > *latest;
         tries++) {
        struct journal_site site;
        if (!journal_get_site(diagnosis->journal, walk.found.self.site, &site) ||
            site.origin == ORIGIN_BACKWARD)
            continue;
        struct trace trace = blame_trace(diagnosis, &walk.found, walk.found.self.site);
        if (operators_is_forward_of(diagnosis->arena, &trace, backward)) {
            finding->traces[TRACE_FORWARD] = trace;
            *latest = walk.found.launch.number;
        }
    }
}

/* Integers, which may be indices and lengths, come first, and then buffers of unknown type. */
static int by_interest(const void *one, const void *other)
{
    int64_t ranks[2];
    for (int side = 0; side < 2; side++) {
        const struct finding_argument *argument = side ? other : one;
        const struct buffer_facts *buffer = &argument->buffer;
        int64_t rank = 2 * (dtype_is_integer(buffer->dtype) ? 0
                            : buffer->dtype                 ? 2
                                                            : 1) +
                       !argument->last_work;
        ranks[side] = rank << 48 | buffer->argument.value << 16 | buffer->offset.value;
    }
    return (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
}

static bool is_listed(const struct finding *finding, const struct journal_buffer *buffer)
{
    LIST_EACH (argument, &finding->arguments)
        if ((uint64_t)argument->buffer.address.value == buffer->address)
            return true;
    return false;
}

void origins_describe(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work,
                      const struct heap_snapshot *snapshot, const work_list *kept)
{
    const struct detail *backward = finding_find_detail(finding, "backward_op");
    uint64_t latest_forward = 0;
    for (size_t i = 0; work->self.kind == LAUNCH_KERNEL && i < work_word_count(work) &&
                       finding->arguments.count < MOST_ARGUMENTS;
         i++) {
        const struct journal_buffer *buffer = snapshot_argument(snapshot, work, work_word(work, i));
        if (!buffer || is_listed(finding, buffer) || !buffers_is_pointer(diagnosis, work, i))
            continue;
        struct walk walk = {diagnosis, work, buffer, kept, kept->count, .number = work->launch.number};
        if (backward)
            look_for_forward(walk, backward->text, finding, &latest_forward);
        if (buffer->address != (uint64_t)finding->buffer.address.value)
            *LIST_ADD(diagnosis->arena, &finding->arguments) = argument_of(walk);
    }
    if (finding->arguments.count)
        qsort(finding->arguments.items, finding->arguments.count, sizeof *finding->arguments.items,
              by_interest);
}
