#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/render/render.h"
#include "tools/render/wrap.h"
#include "tools/text/text.h"

/* A finding fits one screen; --json has the rest. */
enum {
    MOST_CANDIDATES = 5,
    MOST_CITATIONS = 8,
    MOST_PROCESSES = 12,
    MOST_LOST_WORKERS = 4,
    MOST_QUOTED = 140
};

#define VERSION_WORDS "version " CUFENCE_VERSION

struct page {
    FILE *out;
    struct arena arena;
    bool colour;
};

/* Every line goes through here or through `paragraph`, so nothing from a job reaches a terminal raw. */
__attribute__((format(printf, 3, 4))) static void line(struct page *page, const char *colour,
                                                       const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = text_printable(&page->arena, arena_vprintf(&page->arena, format, args));
    va_end(args);
    if (colour && page->colour)
        fprintf(page->out, "\033[%sm%s\033[0m\n", colour, text);
    else
        fprintf(page->out, "%s\n", text);
}

static void paragraph(struct page *page, const char *first, const char *text)
{
    wrap_print(page->out, first, 4, text_printable(&page->arena, text));
}

static const char *clipped(struct page *page, const char *text)
{
    size_t length = MOST_QUOTED;
    if (strlen(text) <= length)
        return text;
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(&page->arena, "%.*s...", (int)length, text);
}

static const char *place(struct page *page, const struct frame *frame)
{
    if (frame->file)
        return arena_printf(&page->arena, "%s:%u", text_file_name(frame->file), frame->line);
    if (frame->module)
        return arena_printf(&page->arena, "%s+0x%" PRIx64, text_file_name(frame->module), frame->offset);
    return "?";
}

static const char *frame_text(struct page *page, const struct frame *frame)
{
    if (!frame->function)
        return place(page, frame);
    if (!frame->file && !frame->module)
        return clipped(page, frame->function);
    return arena_printf(&page->arena, "%s in %s", place(page, frame), clipped(page, frame->function));
}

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
        line(page, NULL, "%s%s", lead, names);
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
    return name ? clipped(page, name) : NULL;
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
    line(page, warning ? "1;33" : "1;31", "cufence: %s%s%s%s%s", warning ? "warning: " : "",
         finding->certainty == CERTAINTY_SUSPECTED ? "suspected " : "", title(page, finding), culprit,
         where ? arena_printf(arena, " (%s)", where) : "");
}

static void traces(struct page *page, const struct finding *finding)
{
    static const char *const labels[] = {
#define X(enumerator, key, label) label,
        TRACE_ROLES(X)
#undef X
    };
    bool any = false;
    for (int role = 0; role < TRACE_COUNT; role++) {
        const struct trace *trace = &finding->traces[role];
        const struct frame *frame = finding_own_frame(trace);
        if (!frame)
            continue;
        if (!any)
            fputc('\n', page->out);
        any = true;
        const char *label =
            role == TRACE_LAUNCHED && !kernel_name(page, finding) ? "called at" : labels[role];
        if (frame->source)
            line(page, NULL, "  %-13s %-28s  %s", label, frame_text(page, frame),
                 clipped(page, frame->source));
        else
            line(page, NULL, "  %-13s %s", label, frame_text(page, frame));
        if (trace->remark)
            line(page, NULL, "  %-13s (%s)", "", trace->remark);
    }
}

static void candidates(struct page *page, const struct finding *finding)
{
    size_t count = finding->candidates.count;
    if (count)
        fputc('\n', page->out);
    for (size_t i = 0; i < count && i < MOST_CANDIDATES; i++) {
        const struct candidate *candidate = &finding->candidates.items[i];
        const struct frame *frame = finding_own_frame(&candidate->trace);
        line(page, NULL, "  - %s%s%s", candidate->description, frame ? " at " : "",
             frame ? frame_text(page, frame) : "");
    }
    if (count > MOST_CANDIDATES)
        line(page, NULL, "  - and %zu more (--json lists them)", count - MOST_CANDIDATES);
}

static void citations(struct page *page, const struct finding *finding)
{
    size_t count = finding->citations.count;
    if (count)
        fputc('\n', page->out);
    for (size_t i = 0; i < count && i < MOST_CITATIONS; i++) {
        const struct citation *citation = &finding->citations.items[i];
        line(page, NULL, "  %-7s %s:%" PRIu64 ": %s", citation->role, citation->file, citation->line,
             clipped(page, citation->text));
    }
    if (count > MOST_CITATIONS)
        line(page, NULL, "  and %zu more lines (--json lists them)", count - MOST_CITATIONS);
}

static void summary(struct page *page, const struct finding *finding)
{
    const char *kernel = kernel_name(page, finding);
    const char *text = text_join(&page->arena, title(page, finding), kernel ? kernel : finding->call);
    const struct frame *frame = NULL;
    for (int role = 0; role < TRACE_COUNT && !frame; role++)
        frame = finding_own_frame(&finding->traces[role]);
    line(page, "1", "SUMMARY: cufence: %s", text_join(&page->arena, text, frame ? place(page, frame) : NULL));
}

static void one_finding(struct page *page, const struct finding *finding)
{
    headline(page, finding);
    fputc('\n', page->out);
    LIST_EACH (fact, &finding->facts)
        paragraph(page, "  ", *fact);
    if (finding->count > 1)
        line(page, NULL, "  seen %s times", text_number(&page->arena, finding->count));
    process_line(page, "  the same in ", finding->also_in.items, finding->also_in.count);
    traces(page, finding);
    candidates(page, finding);
    citations(page, finding);
    if (finding->notes.count || finding->next.count || finding->suppress)
        fputc('\n', page->out);
    LIST_EACH (note, &finding->notes)
        paragraph(page, "  ", *note);
    LIST_EACH (next, &finding->next)
        line(page, NULL, "  Next: %s", *next);
    if (finding->suppress)
        line(page, NULL, "  To silence it, put this line in a --suppress file: %s", finding->suppress);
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
        line(page, "1;31", "cufence: the job %s", job_end_text(&page->arena, report->job));
    if (signal == SIGKILL)
        line(page, NULL,
             "cufence: one possible sender is the host's out-of-memory killer; dmesg would show that");
    for (size_t i = 0; i < lost && i < MOST_LOST_WORKERS; i++)
        line(page, "1;33", "cufence: %s", report->lost_workers.items[i]);
    if (lost > MOST_LOST_WORKERS)
        line(page, "1;33", "cufence: %s recorded no exit either",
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
    line(page, NULL, "cufence: %s%s%sIf the job has a problem, try: cufence hunt -- COMMAND", limits,
         text_or_empty(unchecked), unchecked ? " " : "");
    LIST_EACH (note, &report->notes)
        if (!is_listed(&coverage->limits, *note) && !is_listed(&coverage->routine, *note))
            paragraph(page, "cufence: ", *note);
}

static void all_notes(struct page *page, const struct report *report)
{
    const char *unchecked = report->findings.count ? NULL : unchecked_text(&page->arena, &report->coverage);
    LIST_EACH (note, &report->notes)
        paragraph(page, "cufence: ", *note);
    if (unchecked)
        paragraph(page, "cufence: ", unchecked);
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
        line(page, "1;33", "cufence: this report is partial: an input was cut or damaged");
    if (counts->known)
        line(page, NULL,
             "cufence: %s%s; buffers: %s guarded, %s with redzones only, %s unchecked (" VERSION_WORDS ")",
             report->findings.count ? "" : nothing, text_count(arena, counts->launches, "launch", "launches"),
             text_number(arena, counts->guarded), text_number(arena, counts->redzoned),
             text_number(arena, counts->unchecked));
    else if (report->job)
        line(page, NULL, "cufence: the job left no journal of any GPU work (" VERSION_WORDS ")");
    else if (!report->findings.count)
        line(page, NULL, "cufence: no GPU failure found (" VERSION_WORDS ")");
    else
        line(page, NULL, "cufence: " VERSION_WORDS);
    (report->job && counts->known && !report->findings.count ? brief_notes : all_notes)(page, report);
}

void render_text(FILE *out, struct report *report, bool findings_only)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct page page = {.out = out};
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
    else if (report->findings.count)
        line(&page, NULL, "cufence: " VERSION_WORDS);
    arena_release(&page.arena);
}
