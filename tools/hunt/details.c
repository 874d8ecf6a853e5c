#include "tools/hunt/details.h"

#include <string.h>

#include "tools/hunt/behaviour.h"
#include "tools/replay/sanitizer.h"
#include "tools/replay/verdict/bug_report.h"
#include "tools/replay/verdict/verdict.h"
#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

static const struct replay_settings SETTINGS = {-1, REPLAYS_TIME_LIMIT};

static bool is_fault(const struct finding *finding)
{
    return finding->error.known && !finding->call && finding_find_detail(finding, "evidence") &&
           !finding_has_detail(finding, "evidence", "call");
}

static bool agree(const char *one, const char *other)
{
    return !one || !other || strcmp(one, other) == 0;
}

/* A dump may correct a kernel that was only suspected. */
static bool is_same_bug(const struct finding *known, const struct finding *other)
{
    return behaviour_kind_of(other) == behaviour_kind_of(known) &&
           (known->certainty == CERTAINTY_SUSPECTED || known->candidates.count ||
            agree(known->kernel.name, other->kernel.name)) &&
           (!known->buffer.size.known || known->buffer.size.value == other->buffer.size.value);
}

/* Runs the job again, and returns the same finding from that run; NULL if it did not show. */
static const struct finding *show_again(struct hunt *hunt, const struct finding *finding,
                                        struct layout layout, const char *purpose)
{
    struct run *run = runs_next(hunt, layout, purpose);
    for (size_t i = 0; run && i < run->report.findings.count; i++)
        if (is_same_bug(finding, run->report.findings.items[i])) {
            run->kept = true;
            return run->report.findings.items[i];
        }
    return NULL;
}

static void add_place(struct report *report, struct finding *finding, const struct kernel_facts *located)
{
    struct kernel_facts *kernel = &finding->kernel;
    const struct triple *block = &located->block, *thread = &located->thread;
    if (!located->offset.known && !thread->known)
        return;
    kernel->file = located->file;
    kernel->line = located->line;
    kernel->offset = located->offset;
    kernel->block = *block;
    kernel->thread = *thread;
    LIST_EACH (fact, &finding->facts)
        if (strstr(*fact, "at offset 0x")) /* the core dump's own facts have stayed */
            return;
    finding_add_line(
        report, &finding->facts, "it faults %s%s",
        located->file ? arena_printf(&report->arena, "at %s:%u", text_file_name(located->file), located->line)
                      : "at an instruction with no line information (nvcc -lineinfo adds that)",
        thread->known
            ? arena_printf(&report->arena, ", in block (%u,%u,%u), thread (%u,%u,%u) or another of its warp",
                           block->x, block->y, block->z, thread->x, thread->y, thread->z)
            : "");
}

static const struct finding *with_core_dump(struct hunt *hunt, const struct finding *finding,
                                            struct layout layout)
{
    layout.core = "on";
    if (hunt->request->options->core == CORE_OFF || finding_find_detail(finding, "core"))
        return NULL;
    const struct finding *again =
        show_again(hunt, finding, layout, "a core dump, for the source line and the thread");
    return again && finding_find_detail(again, "core") ? again : NULL;
}

void details_locate(struct hunt *hunt, const struct run *shown, struct finding *finding)
{
    const struct finding *failure = runs_finding(shown),
                         *dumped = failure && is_fault(failure) ? with_core_dump(hunt, failure, shown->layout)
                                                                : NULL;
    if (dumped)
        add_place(&hunt->report, finding, &dumped->kernel);
}

/* Damaged paint has no instruction, but the same write faults once a guard page touches that edge. Changes
 * `layout` to one that names the writer. */
static struct kernel_facts locate_damage(struct hunt *hunt, struct finding *finding, struct layout *layout)
{
    if (finding_find_detail(finding, "space") || finding->kind != KIND_OUT_OF_BOUNDS)
        return (struct kernel_facts){0};
    struct layout touching = {finding->distance.value < 0 ? "before" : "after",
                              finding->distance.value < 0 ? layout->align : "1", .budget = layout->budget};
    layout->mode = "strict";
    layout->fill = layout->fill ? layout->fill : "off";
    const struct finding *exact =
        finding->kernel.name
            ? NULL
            : show_again(hunt, finding, *layout, "a scan after every launch, for the kernel");
    if (exact)
        *finding = *exact;
    const struct finding *dumped = with_core_dump(hunt, finding, touching);
    if (dumped && !finding->kernel.name)
        *finding = *dumped;
    return dumped ? dumped->kernel : (struct kernel_facts){0};
}

/* Those from a run that saved their inputs, if the finding shows there too. */
static replay_candidate_list candidates_of(struct hunt *hunt, const struct finding *finding,
                                           struct layout layout)
{
    replay_candidate_list known = {0}, saved = {0};
    if (candidate_refuse_kind(finding) || kernel_name_needs_peers(text_or_empty(finding->kernel.name)) ||
        candidate_find(&hunt->report, finding, &known) || known.items->refusal)
        return (replay_candidate_list){0};
    layout.capture = candidate_pattern(&hunt->report.arena, &known.items->launch);
    layout.core = "off"; /* a dump would end the job before a graph's inputs are written */
    const struct finding *again = show_again(hunt, finding, layout, "saving the kernel's inputs");
    return again && !candidate_find(&hunt->report, again, &saved) ? saved : known;
}

/* The hunt has done these steps, or tried to. */
static void drop_done_steps(struct finding *finding)
{
    size_t kept = 0;
    LIST_EACH (next, &finding->next)
        if (!text_starts_with(*next, "cufence confirm") && !text_starts_with(*next, "cufence hunt") &&
            !text_starts_with(*next, "cufence run --capture") &&
            !text_starts_with(*next, "run again with --mode strict"))
            finding->next.items[kept++] = *next;
    finding->next.count = kept;
}

static void sanitize(struct hunt *hunt, const struct replay_candidate *candidate, struct finding *fault)
{
    if (sanitizer_find(&hunt->report.arena))
        sanitizer_fold(&hunt->report, SETTINGS, candidate, fault);
    else
        HUNT_NOTE(hunt, "Not seen: shared memory and races inside the kernel, because compute-sanitizer is "
                        "not installed.");
}

/* Returns whether the finding's facts were rewritten. */
static bool replay(struct hunt *hunt, const replay_candidate_list *candidates, struct finding *finding)
{
    struct report *report = &hunt->report;
    struct experiment experiment = {0};
    struct replay_candidate *candidate = replays_try(&report->arena, SETTINGS, candidates, &experiment);
    if (!candidate)
        return false;
    bool confirms = experiment_confirms(&experiment);
    if (experiment.outcome != EXPERIMENT_OVERRUN)
        candidate->finding = *finding;
    verdict_write(report, candidate, &experiment);
    const char *folder = arena_printf(&report->arena, "%s/bug-report", hunt->folder),
               *failure = confirms ? bug_report_write(report, folder, true, &candidate->finding,
                                                      &candidate->launch, &experiment)
                                   : NULL;
    if (failure)
        text_complain("cannot write %s: %s", folder, failure);
    *finding = candidate->finding;
    drop_done_steps(finding);
    if (experiment.outcome != EXPERIMENT_OVERRUN)
        sanitize(hunt, candidate, finding);
    return experiment.outcome == EXPERIMENT_OVERRUN;
}

void details_complete(struct hunt *hunt, const struct run *shown, struct finding *finding)
{
    struct layout layout = shown->layout;
    struct kernel_facts located = {0};
    bool is_damage = finding_has_detail(finding, "evidence", "redzone");
    if (is_damage) {
        located = locate_damage(hunt, finding, &layout);
    } else if (is_fault(finding)) {
        const struct finding *dumped = with_core_dump(hunt, finding, layout);
        if (dumped)
            *finding = *dumped;
        located = finding->kernel;
    }
    replay_candidate_list candidates = candidates_of(hunt, finding, layout);
    bool may_replay = !hunt->limit || hunt->runs.count == hunt->request->most_runs,
         rewritten = may_replay && replay(hunt, &candidates, finding);
    if ((rewritten || is_damage) && agree(located.name, finding->kernel.name))
        add_place(&hunt->report, finding, &located);
}

void details_check_saved(struct hunt *hunt, const struct run *run)
{
    replay_candidate_list candidates = {0};
    LIST_EACH (path, &run->journals)
        candidate_find_saved(&hunt->report, *path, &candidates);
    if (!candidates.count)
        HUNT_NOTE(hunt, "Not seen: shared memory and races inside a kernel. With --capture and a kernel's "
                        "name, compute-sanitizer checks its first launch outside a graph.");
    LIST_EACH (candidate, &candidates)
        if (candidate->refusal)
            HUNT_NOTE(hunt, "Not seen: inside %.140s, which cannot be replayed: %s.",
                      text_or_empty(candidate->finding.kernel.short_name), candidate->refusal);
        else
            sanitize(hunt, candidate, NULL);
}
