#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/render/render.h"
#include "tools/render/text_stacks.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

/* A finding fits one screen; --json has the rest. */
enum {
    MOST_KERNELS_SUMMARISED = 3,
    MOST_CITATIONS = 8,
    MOST_PROCESSES = 12,
    MOST_LOST_WORKERS = 4
};

#define VERSION_WORDS "version " CUFENCE_VERSION

static const char *process_name(struct page *page, const struct process_facts *process)
{
    if (process->rank.known)
        return arena_printf(&page->arena, "rank %" PRId64, process->rank.value);
    if (process->pid.known)
        return arena_printf(&page->arena, "process %" PRId64, process->pid.value);
    return process->host;
}

static void process_line(struct page *page, const char *lead, const struct process_facts *items, size_t count)
{
    const char *names = NULL;
    for (size_t i = 0; i < count && i < MOST_PROCESSES; i++)
        names = text_join(&page->arena, names, process_name(page, &items[i]));
    if (count > MOST_PROCESSES)
        names = arena_printf(&page->arena, "%s and %zu more", names, count - MOST_PROCESSES);
    if (names)
        page_line(page, NULL, "%s%s", lead, names);
}

static const char *title(struct page *page, const struct finding *finding)
{
    const char *kind = finding_kind_title(finding->kind), *access = finding_access_name(finding->access);
    if (finding->kind == KIND_UNINITIALIZED)
        return kind;
    if (!access && (finding->kind == KIND_OUT_OF_BOUNDS || finding->kind == KIND_MISALIGNED))
        access = "access";
    bool is_adjective = finding->kind == KIND_OUT_OF_BOUNDS || finding->kind == KIND_MISALIGNED ||
                        finding->kind == KIND_USE_AFTER_FREE;
    return access ? arena_printf(&page->arena, is_adjective ? "%s %s" : "%s (%s)", kind, access) : kind;
}

static const char *kernel_name(struct page *page, const struct finding *finding)
{
    const char *name = finding->kernel.short_name ? finding->kernel.short_name : finding->kernel.name;
    return name ? page_clipped(page, name) : NULL;
}

static void headline(struct page *page, const struct finding *finding)
{
    struct arena *arena = &page->arena;
    const struct process_facts *process = &finding->process;
    const char *gpu = process->gpu.known ? arena_printf(arena, "GPU %" PRId64, process->gpu.value) : NULL;
    const char *where = text_join(&page->arena, text_join(&page->arena, process_name(page, process), gpu),
                                  process->gpu_model);
    const char *kernel = kernel_name(page, finding);
    const char *culprit = kernel          ? arena_printf(arena, " in kernel %s", kernel)
                          : finding->call ? arena_printf(arena, " in %s", finding->call)
                                          : "";
    bool warning = finding->severity == SEVERITY_WARNING;
    page_line(page, warning ? "1;33" : "1;31", "cufence: %s%s%s%s%s", warning ? "warning: " : "",
              finding->certainty == CERTAINTY_SUSPECTED ? "suspected " : "", title(page, finding), culprit,
              where ? arena_printf(arena, " (%s)", where) : "");
}

static void citations(struct page *page, const struct finding *finding)
{
    size_t count = finding->citations.count;
    if (count)
        fputc('\n', page->out);
    for (size_t i = 0; i < count && i < MOST_CITATIONS; i++) {
        const struct citation *citation = &finding->citations.items[i];
        page_line(page, NULL, "  %-7s %s:%" PRIu64 ": %s", citation->role, citation->file, citation->line,
                  page_clipped(page, citation->text));
    }
    if (count > MOST_CITATIONS)
        page_line(page, NULL, "  and %zu more lines (--json lists them)", count - MOST_CITATIONS);
}

/* "scale or shift", for an undecided kernel; NULL if no candidate is one. */
static const char *candidate_kernels(struct page *page, const struct finding *finding)
{
    struct index seen = {0};
    const char *text = NULL;
    size_t count = 0;
    LIST_EACH (candidate, &finding->candidates) {
        if (!candidate->kernel || index_put(&seen, candidate->kernel, candidate) != candidate)
            continue;
        if (count++ < MOST_KERNELS_SUMMARISED)
            text = arena_printf(&page->arena, "%s%s%s", text_or_empty(text), text ? " or " : "",
                                page_clipped(page, candidate->kernel));
    }
    index_release(&seen);
    return count > MOST_KERNELS_SUMMARISED
               ? arena_printf(&page->arena, "%s or %zu more", text, count - MOST_KERNELS_SUMMARISED)
               : text;
}

static void summary(struct page *page, const struct finding *finding)
{
    const char *culprit = kernel_name(page, finding);
    culprit = culprit ? culprit : finding->call ? finding->call : candidate_kernels(page, finding);
    const char *text = text_join(&page->arena, title(page, finding), culprit);
    const struct frame *frame = NULL;
    for (int role = 0; role < TRACE_COUNT && !frame; role++)
        frame = stack_blamed_frame(&finding->traces[role]);
    struct frame in_kernel = {finding->kernel.file, .line = finding->kernel.line};
    frame = frame || !in_kernel.file ? frame : &in_kernel;
    page_line(page, "1", "SUMMARY: cufence: %s",
              text_join(&page->arena, text, frame ? page_place(page, frame) : NULL));
}

static void one_finding(struct page *page, const struct finding *finding)
{
    headline(page, finding);
    fputc('\n', page->out);
    LIST_EACH (fact, &finding->facts)
        page_paragraph(page, "  ", *fact);
    if (finding->count > 1)
        page_line(page, NULL, "  seen %s times", text_number(&page->arena, finding->count));
    process_line(page, "  the same in ", finding->also_in.items, finding->also_in.count);
    text_stacks_traces(page, finding);
    text_stacks_lists(page, finding);
    citations(page, finding);
    if (finding->notes.count || finding->next.count || finding->suppress)
        fputc('\n', page->out);
    LIST_EACH (note, &finding->notes)
        page_paragraph(page, "  ", *note);
    LIST_EACH (next, &finding->next)
        page_line(page, NULL, "  Next: %s", *next);
    if (finding->suppress)
        page_line(page, NULL, "  To silence it, put this line in a --suppress file: %s", finding->suppress);
    fputc('\n', page->out);
    summary(page, finding);
}

/* Says how the job and its workers died, and returns whether that was a failure. A server that ends well
 * often kills its workers. */
static bool deaths(struct page *page, const struct report *report)
{
    int signal = report->job ? job_end_signal(report->job) : 0;
    size_t lost = report->lost_workers.count;
    if (signal)
        page_line(page, "1;31", "cufence: the job %s", job_end_text(&page->arena, report->job));
    if (signal == SIGKILL)
        page_line(page, NULL,
                  "cufence: one possible sender is the host's out-of-memory killer; dmesg would show that");
    for (size_t i = 0; i < lost && i < MOST_LOST_WORKERS; i++)
        page_line(page, "1;33", "cufence: %s", report->lost_workers.items[i]);
    if (lost > MOST_LOST_WORKERS)
        page_line(page, "1;33", "cufence: %s recorded no exit either",
                  text_count(&page->arena, lost - MOST_LOST_WORKERS, "other process", "other processes"));
    return signal || (lost && !job_end_is_success(report->job));
}

static bool is_listed(const text_list *list, const char *note)
{
    LIST_EACH (listed, list)
        if (*listed == note)
            return true;
    return false;
}

/* "Not checked: managed buffers (2), malloc in kernels."; NULL if all was. */
static const char *unchecked_text(struct arena *arena, const struct coverage *coverage)
{
    const char *list = NULL;
    LIST_EACH (sort, &coverage->not_checked)
        list = text_join(arena, list,
                         sort->count
                             ? arena_printf(arena, "%s (%s)", sort->what, text_number(arena, sort->count))
                             : sort->what);
    return list ? arena_printf(arena, "Not checked: %s.", list) : NULL;
}

/* A run without findings ends in one more line, unless something that the user did calls for a note. */
static void brief_notes(struct page *page, const struct report *report)
{
    const struct coverage *coverage = &report->coverage;
    const char *unchecked = unchecked_text(&page->arena, coverage), *limits = "";
    LIST_EACH (note, &report->notes)
        if (is_listed(&coverage->limits, *note))
            limits = arena_printf(&page->arena, "%s%s ", limits, *note);
    page_line(page, NULL, "cufence: %s%s%sIf the job has a problem, try: cufence hunt -- COMMAND", limits,
              text_or_empty(unchecked), unchecked ? " " : "");
    LIST_EACH (note, &report->notes)
        if (!is_listed(&coverage->limits, *note) && !is_listed(&coverage->routine, *note))
            page_paragraph(page, "cufence: ", *note);
}

/* Beside a finding, how the rest was checked is of no interest. */
static void all_notes(struct page *page, const struct report *report)
{
    const char *unchecked = report->findings.count ? NULL : unchecked_text(&page->arena, &report->coverage);
    LIST_EACH (note, &report->notes)
        if (!report->findings.count || !is_listed(&report->coverage.routine, *note))
            page_paragraph(page, "cufence: ", *note);
    if (unchecked)
        page_paragraph(page, "cufence: ", unchecked);
}

static void closing(struct page *page, const struct report *report)
{
    struct arena *arena = &page->arena;
    const struct coverage *counts = &report->coverage;
    /* After a death, "no findings" would read as if all were well. */
    const char *nothing = deaths(page, report) ? "no GPU error was seen in " : "no findings in ";
    process_line(page, "cufence: only waited for it or died with it: ", report->victims.items,
                 report->victims.count);
    if (report->partial)
        page_line(page, "1;33", "cufence: this report is partial: an input was cut or damaged");
    if (counts->known)
        page_line(
            page, NULL,
            "cufence: %s%s; buffers: %s guarded, %s with redzones only, %s unchecked (" VERSION_WORDS ")",
            report->findings.count ? "" : nothing, text_count(arena, counts->launches, "launch", "launches"),
            text_number(arena, counts->guarded), text_number(arena, counts->redzoned),
            text_number(arena, counts->unchecked));
    else if (report->job)
        page_line(page, NULL, "cufence: the job left no journal of any GPU work (" VERSION_WORDS ")");
    else if (!report->findings.count)
        page_line(page, NULL, "cufence: no GPU failure was recognised (" VERSION_WORDS ")");
    else
        page_line(page, NULL, "cufence: " VERSION_WORDS);
    (report->job && counts->known && !report->findings.count ? brief_notes : all_notes)(page, report);
}

void render_text(FILE *out, struct report *report, bool findings_only)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM"),
               *frames = getenv("CUFENCE_FRAMES");
    struct page page = {.out = out, .all_frames = frames && strcasecmp(frames, "all") == 0};
    page.colour =
        isatty(fileno(out)) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    LIST_EACH (finding, &report->findings) {
        if ((*finding)->shown)
            continue;
        one_finding(&page, *finding);
        fputc('\n', out);
    }
    if (!findings_only)
        closing(&page, report);
    else if (report->findings.count && !report->has_version_elsewhere)
        page_line(&page, NULL, "cufence: " VERSION_WORDS);
    arena_release(&page.arena);
}
