#include "tools/diagnosis/journal/ranks.h"

#include "tools/diagnosis/journal/fate.h"

enum {
    LARGEST_WORLD = 1 << 20,
    MOST_MISSING_LISTED = 8
};

static struct idle_rank describe_idle(struct diagnosis_context *diagnosis, bool busy)
{
    const struct journal_header *header = &diagnosis->journal->header;
    struct idle_rank rank = {describe_process(diagnosis), diagnosis->path, .start = header->start_time,
                             .end = header->heartbeat};
    struct journal_launch last;
    rank.fate = !diagnosis->alive ? arena_printf(diagnosis->arena, "it %s", fate_text(diagnosis))
                : busy            ? "it is running, and its GPU has other work"
                                  : "it is running, but not on the GPU";
    if (JOURNAL_GET(diagnosis->journal, SECTION_LAUNCHES, journal_total(diagnosis->journal, SECTION_LAUNCHES),
                    &last) &&
        last.number) {
        rank.last_work = work_name(diagnosis, &(struct work){.launch = last, .self = last});
        rank.trace = describe_site(diagnosis, last.site, true);
    }
    return rank;
}

static bool is_in_collective(const struct diagnosis_context *diagnosis, const work_list *current)
{
    LIST_EACH (work, current)
        if (work_is_collective(diagnosis, work))
            return true;
    return false;
}

static void add_waiting(struct ranks *ranks, struct diagnosis_context *diagnosis,
                        const struct finding *finding)
{
    const struct journal_header *header = &diagnosis->journal->header;
    ranks->world_size = header->world_size;
    ranks->gave_up |= finding->severity == SEVERITY_ERROR;
    if (!ranks->waiting++ || header->start_time < ranks->first_start)
        ranks->first_start = header->start_time;
    if (header->heartbeat > ranks->last_end)
        ranks->last_end = header->heartbeat;
}

void ranks_add(struct ranks *ranks, struct diagnosis_context *diagnosis, size_t first)
{
    const struct journal_header *header = &diagnosis->journal->header;
    const struct report *report = diagnosis->report;
    const struct finding *wait = NULL;
    bool fails = false;
    if (header->rank < 0)
        return;
    for (size_t i = first; i < report->findings.count; i++) {
        const struct finding *finding = report->findings.items[i];
        wait = finding->victim ? finding : wait;
        fails |= !finding->victim && (finding->severity == SEVERITY_ERROR || finding->kind == KIND_HANG);
    }
    work_list current = wait || fails ? (work_list){0} : work_pending(diagnosis, false);
    bool arrived = wait || is_in_collective(diagnosis, &current) || work_is_lost(diagnosis, &current);
    *LIST_ADD(diagnosis->arena, &ranks->seen) = (struct seen_rank){header->rank, arrived};
    ranks->has_cause |= fails;
    if (wait)
        add_waiting(ranks, diagnosis, wait);
    else if (!fails && !arrived)
        *LIST_ADD(diagnosis->arena, &ranks->idle) = describe_idle(diagnosis, current.count != 0);
}

/* A rank's child processes inherit its number, so any journal with that number counts. */
static bool has_arrived(const struct ranks *ranks, int64_t number)
{
    LIST_EACH (rank, &ranks->seen)
        if (rank->number == number && rank->arrived)
            return true;
    return false;
}

static void note_missing(const struct ranks *ranks, struct report *report)
{
    if (ranks->world_size <= 0 || ranks->world_size > LARGEST_WORLD)
        return;
    bool *present = arena_alloc(&report->arena, (size_t)ranks->world_size);
    const char *list = "";
    size_t missing = 0;
    LIST_EACH (rank, &ranks->seen)
        if (rank->number < ranks->world_size)
            present[rank->number] = true;
    for (int32_t rank = 0; rank < ranks->world_size; rank++)
        if (!present[rank] && missing++ < MOST_MISSING_LISTED)
            list = arena_printf(&report->arena, "%s %d", list, rank);
    if (missing)
        finding_add_line(report, &report->notes,
                         "No journal was read for %zu of the %d ranks, and the cause may be there:%s%s",
                         missing, ranks->world_size, list, missing > MOST_MISSING_LISTED ? " ..." : "");
}

void ranks_finish(struct ranks *ranks, struct report *report)
{
    if (!ranks->waiting || ranks->has_cause)
        return;
    note_missing(ranks, report);
    LIST_EACH (rank, &ranks->idle) {
        bool of_another_run = rank->end < ranks->first_start || rank->start > ranks->last_end;
        if (of_another_run || has_arrived(ranks, rank->process.rank.value))
            continue;
        struct finding *finding = finding_add(report, KIND_HANG, CERTAINTY_SUSPECTED);
        finding->severity = ranks->gave_up ? SEVERITY_ERROR : SEVERITY_WARNING;
        finding->process = rank->process;
        finding->source = rank->source;
        finding->time = rank->end;
        finding->traces[TRACE_LAUNCHED] = rank->trace;
        finding_detail(report, finding, (struct detail){.key = "role", .text = "never-arrived"});
        finding_add_line(report, &finding->facts, "this rank never arrived at a collective that %s in; %s",
                         text_count(&report->arena, ranks->waiting, "other waits", "others wait"),
                         rank->fate);
        if (rank->last_work)
            finding_add_line(report, &finding->facts, "the last work that it gave its GPU was %s",
                             rank->last_work);
        finding_add_line(
            report, &finding->next,
            "look at what this rank did next on the CPU: its own log, or py-spy dump while it runs");
    }
}
