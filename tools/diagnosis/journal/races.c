#include "tools/diagnosis/journal/races.h"

#include "tools/diagnosis/journal/buffers.h"

enum {
    MOST_OTHERS = 8,
    MOST_CANDIDATES = 128,
    LARGEST_CERTAIN = 32 /* parameter; a word in a larger one may be left over from the stack */
};

/* A launch's record has only the last thing that it waited for, so with a third stream there we cannot tell.
 * Then only a poll will do, which saw the earlier work unfinished while the kernel ran. */
static bool is_unordered(const struct fault *fault, const struct journal_launch *other)
{
    const struct journal *journal = fault->diagnosis->journal;
    const struct journal_launch *own = &fault->work->launch;
    struct journal_stream own_stream, stream;
    if (other->stream == own->stream || !other->tick || other->flags & LAUNCH_REFUSED ||
        !JOURNAL_GET(journal, SECTION_STREAMS, own->stream, &own_stream) ||
        !JOURNAL_GET(journal, SECTION_STREAMS, other->stream, &stream))
        return false;
    bool finished = other->tick <= stream.done,
         polled = !(fault->evidence->flags & EVIDENCE_UNPOLLED) && !journal->header.marks_missing,
         implied = (own_stream.role == STREAM_LEGACY || stream.role == STREAM_LEGACY) &&
                   own_stream.context == stream.context && !own_stream.non_blocking && !stream.non_blocking;
    if (other->number > own->number) /* it has overtaken the kernel */
        return finished;
    return !finished && !implied &&
           (own->after_stream == other->stream ? own->after_tick < other->tick
                                               : !own->after_stream || polled);
}

/* Whether the work may have written the buffer. A copy's first word is its destination. */
static bool may_write(const struct work *work, const struct journal_buffer *buffer)
{
    if (work->launch.number < buffer->born || (buffer->died && work->launch.number >= buffer->died))
        return false;
    return work->self.kind == LAUNCH_KERNEL
               ? work_references(work, buffer)
               : work_word_count(work) && work_word(work, 0) - buffer->address < buffer->size;
}

static bool is_certain(const struct fault *fault, const struct work *work,
                       const struct journal_buffer *buffer)
{
    struct journal_parameter parameter;
    for (size_t i = 0; i < work_word_count(work); i++)
        if (journal_buffer_reaches(buffer, work_word(work, i)) &&
            (work->self.kind == LAUNCH_COPY ||
             (work_argument_of(fault->diagnosis, work, i, &parameter) >= 0 &&
              parameter.size <= LARGEST_CERTAIN)))
            return true;
    return false;
}

/* Stale data makes a wild address, or fails an assertion. It seldom makes a small overrun, and a second copy
 * of the kernel most often only reads what this one does. */
static enum race_weight weigh(const struct fault *fault, const struct work *other,
                              const struct journal_buffer *buffer)
{
    if (buffer->id == fault->link.buffer.id || !is_certain(fault, other, buffer) ||
        (other->self.kind == LAUNCH_KERNEL && other->self.what == fault->work->self.what))
        return RACE_UNLIKELY;
    return fault->link.kind > LINK_FILL ? RACE_LIKELY : RACE_POSSIBLE;
}

static work_list unordered_work(const struct fault *fault)
{
    const struct journal *journal = fault->diagnosis->journal;
    work_list list = {0};
    struct journal_launch launch;
    for (uint64_t back = 0, newest = journal_total(journal, SECTION_LAUNCHES);
         back < journal_held(journal, SECTION_LAUNCHES); back++)
        if (JOURNAL_GET(journal, SECTION_LAUNCHES, newest - back, &launch) && launch.kind != LAUNCH_GRAPH &&
            is_unordered(fault, &launch))
            *LIST_ADD(fault->diagnosis->arena, &list) =
                (struct work){launch, launch, .bytes = journal_get_bytes(journal, SECTION_LAUNCHES, &launch)};
    return list;
}

static struct race race_over(const struct fault *fault, const work_list *unordered,
                             const struct journal_buffer *buffer)
{
    struct race race = {.work = fault->work};
    LIST_EACH (other, unordered)
        if (race.others.count < MOST_OTHERS && may_write(other, buffer) &&
            (is_certain(fault, other, buffer) || is_certain(fault, fault->work, buffer))) {
            race.buffer = *buffer;
            if (weigh(fault, other, buffer) > race.weight)
                race.weight = weigh(fault, other, buffer);
            *LIST_ADD(fault->diagnosis->arena, &race.others) = *other;
        }
    return race;
}

/* Indices and lengths are small, so the smallest buffer is the likeliest. */
static void keep_likelier(struct race *best, struct race race)
{
    if (race.buffer.id && (!best->buffer.id || race.weight > best->weight ||
                           (race.weight == best->weight && race.buffer.size < best->buffer.size)))
        *best = race;
}

static struct race race_of(const struct fault *fault, const work_list *unordered)
{
    struct race best = {0};
    for (size_t i = 0;
         unordered->count && fault->work->self.kind == LAUNCH_KERNEL && i < work_word_count(fault->work);
         i++) {
        const struct journal_buffer *buffer =
            snapshot_argument(&fault->snapshot, fault->work, work_word(fault->work, i));
        if (buffer)
            keep_likelier(&best, race_over(fault, unordered, buffer));
    }
    return best;
}

/* A failed assertion has no address, and in a race both streams are busy, so its kernel is seldom known.
 * Each candidate is then taken for it in turn, and what it gives counts for one step less. */
static struct race race_of_any(const struct fault *fault, const work_list *candidates)
{
    struct race best = {0};
    struct fault assumed = *fault;
    struct arena scratch = {0};
    work_list unordered = {0};
    for (size_t i = 0; i < candidates->count && i < MOST_CANDIDATES; i++) {
        assumed.work = &candidates->items[i];
        uint64_t number = assumed.work->launch.number;
        if (!i || number != assumed.work[-1].launch.number) /* a graph's nodes share theirs */
            unordered = unordered_work(&assumed);
        if (unordered.count && assumed.snapshot.number != number) {
            arena_release(&scratch);
            assumed.snapshot = snapshot_at(fault->diagnosis, &scratch, number, &fault->evidence->buffer);
        }
        keep_likelier(&best, race_of(&assumed, &unordered));
    }
    arena_release(&scratch);
    if (best.weight != RACE_LIKELY)
        return (struct race){0};
    best.weight = RACE_POSSIBLE;
    return best;
}

struct race races_find(const struct fault *fault, const work_list *candidates)
{
    if (!fault->work || fault->link.kind == LINK_INSIDE)
        return (struct race){0};
    if (!fault->is_named)
        return race_of_any(fault, candidates);
    work_list unordered = unordered_work(fault);
    return race_of(fault, &unordered);
}

void races_describe(const struct fault *fault, const struct race *race)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    enum finding_kind kind = fault->finding->kind;
    if (!race->buffer.id || kind == KIND_USE_AFTER_FREE || kind == KIND_WRONG_DEVICE ||
        kind == KIND_HOST_POINTER || kind == KIND_HARDWARE)
        return;
    const struct work *other = race->others.items;
    if (race->weight == RACE_UNLIKELY) {
        NOTE(diagnosis, fault->finding,
             "A race is also suspected: %.100s on stream %u was given %s, and nothing orders the two.",
             work_name(diagnosis, other), other->launch.stream,
             buffers_text(diagnosis, &race->buffer, race->work));
        return;
    }
    struct finding *finding = describe_finding(diagnosis, KIND_RACE, CERTAINTY_SUSPECTED, fault->evidence);
    finding->severity = race->weight == RACE_LIKELY ? SEVERITY_ERROR : SEVERITY_WARNING;
    finding->access = ACCESS_UNKNOWN;
    finding->time--; /* so it comes before the fault */
    buffers_describe(diagnosis, finding, &race->buffer, race->work);
    describe_number(diagnosis, finding, "other_stream", other->launch.stream);
    FACT(diagnosis, finding, "%s%s was also given to work on stream %u, and nothing orders the two",
         buffer_facts_text(diagnosis->arena, &finding->buffer), finding->buffer.argument.known ? "," : "",
         other->launch.stream);
    work_blame(diagnosis, finding, race->work);
    work_list_as_candidates(diagnosis, finding, &race->others);
    NOTE(diagnosis, finding,
         "This launch %s. If the work listed above writes the buffer, it may have read other values "
         "than were meant.",
         fault->is_named ? "faulted" : "may be the one that faulted");
    NEXT(diagnosis, finding,
         "make one stream wait for the other: wait_stream in PyTorch, or cudaStreamWaitEvent");
    describe_suppression(diagnosis, finding, race->work->launch.site);
}
