#include "tools/diagnosis/journal/attribution.h"

#include <string.h>

#include "tools/diagnosis/journal/buffers.h"

enum {
    MOST_SNAPSHOTS = 256,
    MOST_RACING_LAUNCHES = 4
};

static bool is_unpolled(const struct journal_evidence *evidence)
{
    return evidence->flags & EVIDENCE_UNPOLLED;
}

/* The library has kept the launches that each stream may have been in. Without marks or events, or when two
 * threads were launching at once, other unfinished launches count too. */
static work_list running_work(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    work_list current = work_kept(diagnosis, evidence), running = {0};
    bool no_progress_marks = diagnosis->journal->header.marks_missing, raced = false;
    LIST_EACH (work, &current)
        if (no_progress_marks || is_unpolled(evidence) || !work_is_blocked(work, &current)) {
            *LIST_ADD(diagnosis->arena, &running) = *work;
            raced |= (work->launch.flags & LAUNCH_RACED) != 0;
        }
    work_list pending = no_progress_marks || raced ? work_pending(diagnosis, true) : (work_list){0};
    LIST_EACH (work, &pending) {
        bool known = false, racing = false;
        LIST_EACH (first, &current) {
            known |= first->launch.number == work->launch.number;
            racing |= first->launch.stream == work->launch.stream && (work->launch.flags & LAUNCH_RACED) &&
                      work->launch.number - first->launch.number < MOST_RACING_LAUNCHES;
        }
        if (!known && (no_progress_marks || racing))
            *LIST_ADD(diagnosis->arena, &running) = *work;
    }
    return running;
}

/* Keeps those that pass the test, unless none does. */
static void narrow(struct fault *fault, work_list *list,
                   bool (*passes)(const struct fault *, const struct work *))
{
    size_t kept = 0;
    LIST_EACH (work, list)
        if (passes(fault, work))
            list->items[kept++] = *work;
    list->count = kept ? kept : list->count;
}

static bool holds_pc(const struct fault *fault, const struct work *work)
{
    return work_holds_pc(work, fault->evidence);
}

static bool is_in_dump(const struct fault *fault, const struct work *work)
{
    const struct core *core = fault->diagnosis->core;
    const char *symbol = core && core->symbol ? work_symbol(fault->diagnosis, work) : NULL;
    return symbol && strcmp(symbol, core->symbol) == 0;
}

static bool has_dumped_parameters(const struct fault *fault, const struct work *work)
{
    const struct core *core = fault->diagnosis->core;
    size_t words = work_word_count(work), matches = 0;
    for (size_t i = 0; core && i < words && (i + 1) * sizeof(uint64_t) <= core->parameter_size; i++) {
        uint64_t word = work_word(work, i);
        /* The journal stores padding as 0, whatever the dump has there. */
        matches += !word || memcmp(&word, core->parameter_bytes + i * sizeof word, sizeof word) == 0;
    }
    return words && matches == words;
}

static bool holds_assertion(const struct fault *fault, const struct work *work)
{
    return assertion_is_in(fault->diagnosis, &fault->assertion, work);
}

static bool is_kernel(const struct fault *fault, const struct work *work)
{
    (void)fault;
    return work->self.kind == LAUNCH_KERNEL;
}

/* Buffers that take turns in one slot all end at the same guard page. */
static bool references_linked_buffer(const struct fault *fault, const struct work *work)
{
    return fault->link.kind != LINK_NONE &&
           (work_references(work, &fault->link.buffer) || work_own_buffer(work, &fault->link.buffer));
}

static bool is_no_collective(const struct fault *fault, const struct work *work)
{
    return !work_is_collective(fault->diagnosis, work);
}

static void take_snapshot(struct fault *fault, struct arena *scratch, uint64_t number)
{
    if (fault->snapshot.number == number)
        return;
    arena_release(scratch);
    fault->snapshot = snapshot_at(fault->diagnosis, scratch, number, &fault->evidence->buffer);
}

static uint64_t length_of(const struct fault *fault)
{
    return fault->evidence->flags & EVIDENCE_EXACT ? 1 : FAULT_PAGE;
}

static void link_address(struct fault *fault, struct arena *scratch, const work_list *candidates)
{
    uint64_t length = length_of(fault);
    size_t snapshots = 0;
    if (!candidates->count) {
        take_snapshot(fault, scratch, journal_total(fault->diagnosis->journal, SECTION_LAUNCHES) + 1);
        fault->link = snapshot_link(&fault->snapshot, NULL, fault->evidence->address, length);
    }
    LIST_EACH (work, candidates) {
        if ((snapshots += fault->snapshot.number != work->launch.number) > MOST_SNAPSHOTS)
            break;
        take_snapshot(fault, scratch, work->launch.number);
        struct link link = snapshot_link(&fault->snapshot, work, fault->evidence->address, length);
        if (snapshot_is_stronger(&link, &fault->link))
            fault->link = link;
    }
}

bool attribution_is_one_kernel(const work_list *list)
{
    LIST_EACH (work, list)
        if (work->self.what != list->items->self.what || work->self.kind != list->items->self.kind)
            return false;
    return true;
}

bool attribution_is_one_launch(const work_list *list)
{
    LIST_EACH (work, list)
        if (work->launch.number != list->items->launch.number)
            return false;
    return true;
}

/* Without marks any launch since the job's last wait counts as unfinished, so a long step always loses some.
 * Being given the buffer is then the most that can be asked. */
static bool is_in_doubt(const struct fault *fault, const struct work *work)
{
    const struct diagnosis_context *diagnosis = fault->diagnosis;
    bool no_marks = diagnosis->journal->header.marks_missing;
    if (work && (holds_pc(fault, work) || is_in_dump(fault, work) ||
                 (no_marks && references_linked_buffer(fault, work))))
        return false;
    return (fault->evidence->flags & EVIDENCE_INCOMPLETE) ||
           (no_marks && work_is_lost(diagnosis, &(work_list){0}));
}

/* Those that were given the buffer are the likelier. But a kernel may get an address from memory, so where
 * many launches in a row may have run, that does not rule the others out. */
static void add_unlikely(const struct fault *fault, work_list *candidates, const work_list *possible)
{
    size_t likely = candidates->count;
    LIST_EACH (work, possible) {
        bool listed = false;
        for (size_t i = 0; i < likely && !listed; i++)
            listed = candidates->items[i].launch.number == work->launch.number;
        if (!listed && work->self.kind != LAUNCH_COPY)
            *LIST_ADD(fault->diagnosis->arena, candidates) = *work;
    }
}

static bool is_one_stream(const work_list *list)
{
    LIST_EACH (work, list)
        if (work->launch.stream != list->items->launch.stream || (work->self.flags & LAUNCH_NODE))
            return false;
    return true;
}

work_list attribution_find(struct fault *fault, struct arena *scratch)
{
    work_list candidates = running_work(fault->diagnosis, fault->evidence);
    narrow(fault, &candidates, holds_pc);
    narrow(fault, &candidates, is_in_dump);
    narrow(fault, &candidates, holds_assertion);
    narrow(fault, &candidates, has_dumped_parameters);
    work_list possible = {0};
    if (is_unpolled(fault->evidence))
        LIST_EACH (work, &candidates)
            *LIST_ADD(fault->diagnosis->arena, &possible) = *work;
    if (fault->evidence->source) {
        link_address(fault, scratch, &candidates);
        narrow(fault, &candidates, references_linked_buffer);
    }
    narrow(fault, &candidates, is_kernel);
    narrow(fault, &candidates, is_no_collective);
    if (fault->link.kind != LINK_NONE && fault->link.kind != LINK_PAINT && fault->link.kind != LINK_FILL)
        buffers_rank_by_access(fault->diagnosis, &candidates, &fault->link.buffer, fault->finding->access);
    fault->is_named = candidates.count &&
                      (attribution_is_one_kernel(&candidates) ||
                       (is_one_stream(&candidates) && references_linked_buffer(fault, candidates.items)));
    add_unlikely(fault, &candidates, &possible);
    fault->work = candidates.count ? candidates.items : NULL;
    fault->in_doubt = is_in_doubt(fault, fault->work);
    if (fault->in_doubt && fault->work && !references_linked_buffer(fault, fault->work))
        fault->work = NULL;
    if (!fault->work)
        return candidates;
    take_snapshot(fault, scratch, fault->work->launch.number);
    if (fault->link.kind != LINK_NONE && work_own_buffer(fault->work, &fault->link.buffer))
        fault->link =
            snapshot_link(&fault->snapshot, fault->work, fault->evidence->address, length_of(fault));
    return candidates;
}

static bool is_one_buffer(const struct fault *fault, const work_list *list)
{
    LIST_EACH (work, list) {
        const struct journal_buffer *own = work_own_buffer(work, &fault->link.buffer);
        if (own && own->id != fault->link.buffer.id)
            return false;
    }
    return true;
}

void attribution_describe(struct fault *fault, const work_list *candidates)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct finding *finding = fault->finding;
    if (fault->in_doubt)
        NOTE(diagnosis, finding,
             "The journal had no room for all unfinished launches, and the one that faulted may be among "
             "those "
             "lost.");
    if (fault->in_doubt && !fault->work) {
        work_list_as_candidates(diagnosis, finding, candidates);
        return;
    }
    if (!fault->work) {
        NOTE(diagnosis, finding,
             "No launch that cufence saw was running: the work came by another way, such as graphics, or is "
             "missing from the journal.");
        return;
    }
    /* Every launch that references a freed buffer is wrong, so the first is blamed even among several. */
    if (fault->is_named || finding->kind == KIND_USE_AFTER_FREE) {
        work_blame(diagnosis, finding, fault->work);
    } else {
        describe_gpu(diagnosis, finding, describe_device_of(diagnosis, fault->work->launch.context));
        if (attribution_is_one_launch(candidates))
            finding->traces[TRACE_LAUNCHED] = describe_site(diagnosis, fault->work->launch.site, false);
    }
    if (candidates->count == 1)
        return;
    finding->candidates.count = 0;
    work_list_as_candidates(diagnosis, finding, candidates);
    NOTE(diagnosis, finding, "%zu launches or graph nodes fit the evidence; the likeliest come first above.",
         candidates->count);
    if (fault->link.kind != LINK_NONE && !is_one_buffer(fault, candidates))
        NOTE(diagnosis, finding,
             "They were given different buffers, which take turns in the same memory. The one shown is that "
             "of the first.");
    if (finding->next.count)
        return;
    if (is_unpolled(fault->evidence) && !attribution_is_one_launch(candidates))
        NEXT(diagnosis, finding,
             "run again with --evidence marks,record to settle which: no poll saw where the GPU stopped");
    else if (!diagnosis->core)
        NEXT(diagnosis, finding, "run again with --core on to settle which");
}
