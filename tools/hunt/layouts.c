#include "tools/hunt/layouts.h"

#include "interpose/shared/ownership.h"
#include "tools/hunt/behaviour.h"

/* A guard for each of several thousand small buffers, and still room for the job. */
#define WIDE_BUDGET "25%"

static const struct {
    const char *align;
    bool is_trusted; /* NVIDIA's libraries are meant to run at it */
} alignments[] = {{"1", false}, {"4", false}, {"16", true}, {"256", true}, {NULL, true}};

static const char *budget_for(const struct hunt *hunt)
{
    return hunt->request->options->budget.automatic ? WIDE_BUDGET : NULL;
}

bool layouts_may_be_alignment(const struct run *run)
{
    const struct finding *finding = runs_finding(run);
    return finding && (finding->kind == KIND_MISALIGNED || finding->kind == KIND_ILLEGAL_INSTRUCTION ||
                       finding_find_detail(finding, "realigned"));
}

static bool is_in_vendor_library(const struct finding *finding)
{
    for (int role = TRACE_LAUNCHED; role <= TRACE_ALLOCATED; role++)
        LIST_EACH (frame, &finding->traces[role].native)
            if (frame->module && ownership_is_vendor_library(frame->module))
                return true;
    return false;
}

/* All that a tighter alignment adds is reads past the end. Redzones show a write at any alignment, so
 * whatever else is real also shows at the usual one. */
static bool is_shown_by_alignment(const struct run *run, bool is_trusted)
{
    const struct finding *finding = runs_finding(run);
    return behaviour_is_at_an_edge(finding) && finding->access == ACCESS_READ &&
           finding->distance.value >= 0 && !layouts_may_be_alignment(run) &&
           (is_trusted || !is_in_vendor_library(finding));
}

static bool ended_alike(const struct run *run, const struct run *first)
{
    return !run->stopped && (job_end_is_success(&run->end) || run->end.status == first->end.status);
}

/* A job that fails anyway does not show whether it bore an alignment, so it gets them all. */
struct run *layouts_try_tight(struct hunt *hunt, const struct run *first)
{
    struct arena *arena = &hunt->report.arena;
    const char *refused = NULL;
    for (size_t i = 0; i < sizeof alignments / sizeof *alignments; i++) {
        const char *align = alignments[i].align;
        if (align && (hunt->request->options->align || hunt->base.align))
            continue;
        const char *how = align ? arena_printf(arena, "aligned to %s", align) : "aligned as at first";
        struct run *run = runs_next(hunt, (struct layout){"after", align, .budget = budget_for(hunt)},
                                    arena_printf(arena, "a guard after every buffer, %s", how));
        if (!run)
            break;
        if (runs_finding(run) && (!align || is_shown_by_alignment(run, alignments[i].is_trusted)))
            return run;
        bool borne = !runs_finding(run) && ended_alike(run, first);
        if (borne && (!align || job_end_is_success(&run->end))) {
            HUNT_NOTE(hunt, "Tried: a guard after every buffer, %s.", how);
            if (refused)
                HUNT_NOTE(hunt,
                          "Not seen: reads inside the slack of that alignment. The job does not bear a "
                          "tighter one: %s.",
                          refused);
            return NULL;
        }
        refused = arena_printf(arena, "%s, %s", how, runs_outcome(hunt, run));
    }
    HUNT_NOTE(hunt, "Not tried to the end: a guard after every buffer, because %s.",
              hunt->limit ? hunt->limit : refused);
    return NULL;
}

struct run *layouts_try_before(struct hunt *hunt, const struct run *first)
{
    struct run *run =
        runs_next(hunt, (struct layout){"before", .budget = budget_for(hunt)}, "a guard before every buffer");
    if (run && runs_finding(run))
        return run;
    if (run && ended_alike(run, first))
        HUNT_NOTE(hunt, "Tried: a guard before every buffer.");
    else
        HUNT_NOTE(hunt, "Not tried to the end: a guard before every buffer, because %s.",
                  run ? runs_outcome(hunt, run) : hunt->limit);
    return NULL;
}

struct run *layouts_try_for_cause(struct hunt *hunt, const struct run *wild)
{
    for (size_t i = 0; alignments[i].align && !hunt->request->options->align && !hunt->base.align; i++) {
        struct run *run =
            runs_next(hunt, (struct layout){"after", alignments[i].align, .budget = budget_for(hunt)},
                      arena_printf(&hunt->report.arena, "for an earlier read past an end, aligned to %s",
                                   alignments[i].align));
        if (run && runs_finding(run) && is_shown_by_alignment(run, alignments[i].is_trusted))
            return run;
        if (!run || behaviour_ends_alike(hunt, wild, run))
            break;
    }
    struct run *run = runs_next(hunt, (struct layout){"before", .budget = budget_for(hunt)},
                                "for an earlier read before a start");
    return run && runs_finding(run) && behaviour_is_at_an_edge(runs_finding(run)) ? run : NULL;
}
