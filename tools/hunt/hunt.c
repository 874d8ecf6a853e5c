#include "tools/hunt/hunt.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/diagnosis/inputs.h"
#include "tools/hunt/behaviour.h"
#include "tools/hunt/details.h"
#include "tools/hunt/fresh.h"
#include "tools/hunt/layouts.h"
#include "tools/model/exit_status.h"
#include "tools/readers/mapping.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

enum {
    ERROR_LINES = 5,
    ERROR_BYTES = 1000
};

static void show_last_errors(struct hunt *hunt, const struct run *run)
{
    struct span file = {0};
    mapping_open_path(runs_output(hunt, run, "stderr"), false, &file);
    size_t start = file.size;
    for (int lines = 0;
         start && file.size - start < ERROR_BYTES && (lines += file.bytes[start - 1] == '\n') <= ERROR_LINES;)
        start--;
    char *rest = file.size
                     ? arena_copy_n(&hunt->report.arena, (const char *)file.bytes + start, file.size - start)
                     : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            text_complain("  | %s", line);
    mapping_close(file);
}

/* If the job needs the driver's alignment, every later run has it. NULL after a complaint. */
static struct run *first_run(struct hunt *hunt)
{
    struct run *run = runs_next(hunt, (struct layout){0}, "as cufence run would");
    struct run *aligned = run && layouts_may_be_alignment(run) && hunt->request->options->align < 512
                              ? runs_next(hunt, (struct layout){.align = "512"},
                                          "the driver's alignment, in case ours is the cause")
                              : NULL;
    if (aligned && !layouts_may_be_alignment(aligned)) {
        HUNT_NOTE(hunt,
                  "The job needs more alignment than it had at first (%s), so give cufence run --align 512.",
                  runs_outcome(hunt, run));
        hunt->base.align = "512";
        run = aligned;
    }
    if (run && run->report.coverage.known)
        return run;
    if (!run) {
        text_complain("cannot hunt: the first run did not end, because %s", hunt->limit);
        return NULL;
    }
    text_complain("cannot hunt: %s, and did not use a GPU; its output is in %s", runs_outcome(hunt, run),
                  run->folder);
    show_last_errors(hunt, run);
    run->kept = true;
    return NULL;
}

static void take_coverage(struct hunt *hunt, struct run *run)
{
    run->kept = true;
    hunt->report.coverage = run->report.coverage;
    hunt->report.partial = run->report.partial;
    LIST_EACH (note, &run->report.coverage.limits)
        HUNT_NOTE(hunt, "%s", *note);
}

static bool may_come_from_garbage(const struct finding *finding)
{
    return !finding->call && !finding_find_detail(finding, "used_as") &&
           (finding->kind == KIND_OUT_OF_BOUNDS || finding->kind == KIND_ILLEGAL_ADDRESS ||
            finding->kind == KIND_DEVICE_ASSERT || finding->kind == KIND_MISALIGNED ||
            finding->kind == KIND_UNINITIALIZED);
}

static bool find_uninitialized(struct hunt *hunt, struct layout layout, bool quiet)
{
    struct run *shown = fresh_try(hunt, layout, quiet);
    if (shown) {
        hunt->report.notes.count = 0;
        take_coverage(hunt, shown);
        details_locate(hunt, shown, hunt->report.findings.items[0]);
    }
    return shown != NULL;
}

/* Returns the run to report. A stray read by another kernel may be a bug of its own, so it is only `added`,
 * unless the index is known to be paint. */
static struct run *trace_back(struct hunt *hunt, struct run *shown, struct run **added)
{
    struct finding *wild = runs_finding(shown);
    bool is_paint = finding_find_detail(wild, "used_as");
    struct run *edge = is_paint || (may_come_from_garbage(wild) && !behaviour_is_at_an_edge(wild))
                           ? layouts_try_for_cause(hunt, shown)
                           : NULL;
    if (!edge)
        return shown;
    const char *reader = runs_finding(edge)->kernel.name;
    if (is_paint || (reader && strcmp(reader, text_or_empty(wild->kernel.name)) == 0))
        return edge;
    edge->kept = true;
    finding_add_line(&edge->report, &runs_finding(edge)->notes,
                     "This came first, in another layout. What it read may have led to the fault above.");
    *added = edge;
    return shown;
}

/* A race comes before the fault that it explains, and the fault is the one that has more to it. */
static void pursue(struct hunt *hunt, struct run *shown)
{
    struct report *report = &hunt->report;
    struct run *added = NULL;
    if (may_come_from_garbage(runs_finding(shown)) && find_uninitialized(hunt, shown->layout, true))
        return;
    shown = trace_back(hunt, shown, &added);
    struct finding *finding = runs_finding(shown);
    report->notes.count = 0;
    take_coverage(hunt, shown);
    LIST_EACH (each, &shown->report.findings)
        *LIST_ADD(&report->arena, &report->findings) = *each;
    if (added)
        *LIST_ADD(&report->arena, &report->findings) = runs_finding(added);
    LIST_EACH (victim, &shown->report.victims)
        *LIST_ADD(&report->arena, &report->victims) = *victim;
    if (finding->kind != KIND_RACE)
        details_complete(hunt, shown, finding);
    if (shown->layout.guard)
        HUNT_NOTE(hunt, "To see it in one run: cufence run --guard %s%s%s%s%s -- COMMAND",
                  shown->layout.guard, shown->layout.align ? " --align " : "",
                  text_or_empty(shown->layout.align), shown->layout.budget ? " --budget " : "",
                  text_or_empty(shown->layout.budget));
    if (hunt->limit)
        HUNT_NOTE(hunt, "The hunt stopped before it had every detail, because %s.", hunt->limit);
}

static void conclude_without_finding(struct hunt *hunt, struct run *first)
{
    LIST_EACH (warning, &first->report.findings)
        *LIST_ADD(&hunt->report.arena, &hunt->report.findings) = *warning;
    details_check_saved(hunt, first);
    HUNT_NOTE(hunt, "Not seen: an index that lands in another live buffer or in the same one, races between "
                    "streams that do not fault, and wrong values that the job does not print.");
    if (!job_end_is_success(&first->end))
        HUNT_NOTE(hunt, "In the first run %s; its output is in %s.", runs_outcome(hunt, first),
                  first->folder);
    first->kept = true;
    hunt->report.coverage = first->report.coverage;
    LIST_EACH (note, &hunt->runs.items[hunt->runs.count > 1]->report.coverage.limits)
        HUNT_NOTE(hunt, "%s", *note);
}

static void search(struct hunt *hunt, struct run *first)
{
    hunt->base.capture = "";
    HUNT_NOTE(hunt, "Tried: the layout of cufence run.");
    struct run *shown = runs_finding(first) ? first : layouts_try_tight(hunt, first);
    shown = shown ? shown : layouts_try_before(hunt, first);
    if (shown)
        pursue(hunt, shown);
    else if (!find_uninitialized(hunt, (struct layout){0}, false))
        conclude_without_finding(hunt, first);
}

static bool write_json(struct report *report, const char *path)
{
    FILE *file = fopen(path, "we");
    if (file)
        render_json(file, report);
    bool written = file && !ferror(file);
    if ((file && fclose(file) != 0) || !written) {
        text_complain("cannot write %s: %s", path, strerror(errno));
        return false;
    }
    text_complain("the report is also in %s", path);
    return true;
}

static int conduct(struct hunt *hunt)
{
    const struct hunt_request *request = hunt->request;
    const char *path = arena_printf(&hunt->report.arena, "%s/" INPUTS_HUNT_REPORT, request->options->dir);
    if (!runs_begin(hunt))
        return STATUS_TROUBLE;
    unlink(path); /* an earlier hunt's must not pass for this one's */
    text_complain("hunting: the job will run several times, at most %zu and for %g s in all, so its side "
                  "effects repeat",
                  request->most_runs, request->seconds);
    struct run *first = first_run(hunt);
    if (!first)
        return STATUS_TROUBLE;
    search(hunt, first);
    render_text(stdout, &hunt->report, false);
    fflush(stdout);
    bool found = finding_any_error(&hunt->report);
    return !write_json(&hunt->report, path) || (!found && hunt->interrupted) ? STATUS_TROUBLE
           : found                                                           ? STATUS_FOUND
                                                                             : STATUS_CLEAN;
}

int hunt_run(const struct hunt_request *request)
{
    struct hunt hunt = {.request = request};
    int status = conduct(&hunt);
    runs_end(&hunt);
    arena_release(&hunt.report.arena);
    return status;
}
