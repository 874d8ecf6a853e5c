#include "tools/replay/verdict/bug_report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/replay/launch/folder.h"
#include "tools/replay/verdict/picture.h"
#include "tools/replay/verdict/verdict.h"
#include "tools/text/text.h"

#define PICTURE "overrun.svg"

enum {
    MOST_NAME_TRIES = 10000
};

struct bug_report {
    struct arena *arena;
    const struct finding *finding;
    const struct launch *launch;
    const struct experiment *experiment;
};

/* Escapes the text so that Markdown shows it unchanged, on one line. */
static const char *plain(struct arena *arena, const char *text)
{
    text = text_printable(arena, text);
    char *escaped = arena_alloc(arena, 2 * strlen(text) + 1), *at = escaped;
    for (; *text; text++) {
        if (strchr("\\`*_[]<>&|~$#@:", *text) && !(*text == ':' && text[1] != '/'))
            *at++ = '\\';
        *at++ = *text;
    }
    return escaped;
}

static void put_list(FILE *out, struct arena *arena, const char *heading, const text_list *list)
{
    fprintf(out, "\n## %s\n\n", heading);
    LIST_EACH (line, list) {
        bool nested = text_starts_with(*line, "- ") || text_starts_with(*line, "  ");
        fprintf(out, "%s- %s\n", nested ? "  " : "", plain(arena, *line + (nested ? 2 : 0)));
    }
}

static void put_row(FILE *out, struct arena *arena, const char *name, const char *value)
{
    if (value)
        fprintf(out, "| %s | %s |\n", name, plain(arena, value));
}

static void put_launch(FILE *out, const struct bug_report *bug_report)
{
    const struct kernel_facts *kernel = &bug_report->finding->kernel;
    struct arena *arena = bug_report->arena;
    fputs("\n## The launch\n\n| | |\n|---|---|\n", out);
    put_row(out, arena, "Kernel", kernel->name);
    if (kernel->offset.known)
        put_row(out, arena, "Faulting instruction",
                arena_printf(arena, "at offset 0x%" PRIx64, (uint64_t)kernel->offset.value));
    put_row(out, arena, "Library", kernel->library ? text_file_name(kernel->library) : NULL);
    put_row(out, arena, "Library version", kernel->library_version);
    put_row(out, arena, "Built with CUDA", kernel->toolkit);
    put_row(out, arena, "The job's GPU", bug_report->launch->gpu);
    put_row(out, arena, "Replayed on", bug_report->experiment->executor.gpu);
    for (size_t i = 0; i < bug_report->launch->buffers.count; i++)
        put_row(out, arena, arena_printf(arena, "Buffer %zu", i),
                launch_buffer_text(arena, bug_report->launch, (int)i));
}

static const char *data_text(const struct launch *launch)
{
    return launch_has_contents(launch)
               ? "user data: the job's own buffers, beside the kernel's code and arguments"
               : "the kernel's code and arguments, and none of the data in the job's buffers";
}

static void put_report(FILE *out, const struct bug_report *bug_report)
{
    const struct finding *finding = bug_report->finding;
    struct arena *arena = bug_report->arena;
    const char *access = finding_access_name(finding->access);
    fprintf(
        out, "# %s%s%s in %s\n", finding_kind_title(finding->kind), access ? " " : "", text_or_empty(access),
        plain(arena, finding->kernel.short_name ? finding->kernel.short_name : bug_report->launch->symbol));
    put_list(out, arena, "What happens", &finding->facts);
    if (bug_report->experiment->outcome == EXPERIMENT_OVERRUN)
        fputs("\n![The buffer and the overrun](" PICTURE ")\n", out);
    put_list(out, arena, "Evidence", &finding->notes);
    put_list(out, arena, "What to do", &finding->next);
    put_launch(out, bug_report);
    fprintf(out,
            "\n## To reproduce\n\nOn a machine with a GPU, in this folder:\n\n    cufence confirm .\n\n"
            "**That runs the GPU code in `kernel.bin`**, so do it only if you would run a program from the "
            "same sender.\n\n"
            "This folder holds %s. It was written by cufence " CUFENCE_VERSION ", in format %d.\n",
            data_text(bug_report->launch), FOLDER_FORMAT);
}

static void put_picture(FILE *out, const struct bug_report *bug_report)
{
    picture_draw(out, bug_report->arena, bug_report->launch, bug_report->experiment);
}

static const char *put_file(const struct bug_report *bug_report, const char *path, const char *name,
                            void (*compose)(FILE *, const struct bug_report *))
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return strerror(errno);
    compose(out, bug_report);
    const char *failure =
        fclose(out) == 0 ? folder_put(bug_report->arena, path, name, text, size) : strerror(errno);
    free(text);
    return failure;
}

static const char *make_folder(struct arena *arena, const char *wanted, bool numbered, mode_t mode)
{
    for (int try = 1; try <= (numbered ? MOST_NAME_TRIES : 1); try++) {
        const char *path = try == 1 ? wanted : arena_printf(arena, "%s-%d", wanted, try);
        if (mkdir(path, mode) == 0)
            return path;
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

/* The finding's own lines hold the job's variables and source lines. So the verdict is written again, from
 * only what the folder keeps. */
static struct replay_candidate without_job(struct report *report, const struct finding *finding,
                                           const struct launch *launch, const struct experiment *experiment)
{
    struct replay_candidate bare = {
        *launch, .finding = {finding->kind, .access = finding->access, .kernel = finding->kernel}};
    bare.launch.buffers.items = NULL;
    bare.launch.buffers.count = 0;
    LIST_EACH (buffer, &launch->buffers)
        *LIST_ADD(&report->arena, &bare.launch.buffers) = (struct launch_buffer){
            buffer->address, buffer->size, buffer->contents, .known = folder_kept_facts(buffer)};
    verdict_write(report, &bare, experiment);
    return bare;
}

const char *bug_report_write(struct report *report, const char *path, bool numbered, struct finding *finding,
                             const struct launch *launch, const struct experiment *experiment)
{
    struct replay_candidate bare = without_job(report, finding, launch, experiment);
    struct bug_report bug_report = {&report->arena, &bare.finding, &bare.launch, experiment};
    path = make_folder(&report->arena, path, numbered, launch_has_contents(launch) ? 0700 : 0777);
    const char *failure = path ? put_file(&bug_report, path, "REPORT.md", put_report) : strerror(errno);
    if (!failure && experiment->outcome == EXPERIMENT_OVERRUN)
        failure = put_file(&bug_report, path, PICTURE, put_picture);
    if (failure || (failure = folder_write_launch(&report->arena, path, launch)))
        return failure;
    finding_detail(report, finding, (struct detail){"folder", .text = path});
    finding_add_line(report, &finding->notes, "For a bug report%s: %s",
                     launch_has_contents(launch) ? ", with user data" : "", path);
    return NULL;
}
