#include <stdlib.h>

#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/diagnosis/inputs.h"
#include "tools/diagnosis/order.h"
#include "tools/job/environment.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

static const char help[] =
    "usage: cufence report [--json] [--frames all] PATH...\n\n"
    "Explains a GPU failure, the likeliest cause first. It needs no GPU.\n"
    "A PATH is a journal, a GPU core dump, a text log, a folder of them, or - for standard\n"
    "input. All of them together make one report.\n\n"
    "  --json        print one JSON object\n"
    "  --frames all  print every frame of each stack, not the few that matter most\n\n"
    "Exits 0 when nothing is wrong, 1 on an error finding, 2 when an input cannot be read.\n\n"
    "examples:\n"
    "  cufence report cufence-logs\n"
    "  cufence report slurm-1234.out\n"
    "  kubectl logs trainer | cufence report --json -\n";

int report_command(int argc, char **argv)
{
    bool json = false;
    /* --live DESCRIPTOR is internal: the library uses it to have new evidence printed while the job runs, and
     * reads the exit status from that descriptor. */
    const char *live = NULL, *frames = NULL;
    const struct flag flags[] = {
        {"json", .on = &json}, {"live", .value = &live}, {"frames", .value = &frames}, {0}};
    int paths, status;
    if (!flags_parse(argc, argv, flags, help, &paths, &status))
        return status;
    if (!paths) {
        text_complain("report needs a path: a journal, a log, a folder, or - for standard input");
        return STATUS_TROUBLE;
    }
    struct report report = {0};
    struct option_error unused;
    if (frames && !environment_take_flag(&report.arena, options_find("--frames", &unused), frames)) {
        arena_release(&report.arena);
        return STATUS_TROUBLE;
    }
    struct inputs_tally tally =
        inputs_read(&report, argv + 1, paths, live ? JOURNALS_LIVE : JOURNALS_AFTERWARDS);
    report.partial |= tally.failed != 0;
    order_findings(&report);
    if (tally.read && json)
        render_json(stdout, &report);
    else if (tally.read)
        render_text(live ? stderr : stdout, &report, live != NULL);
    status = tally.failed ? STATUS_TROUBLE : finding_any_error(&report) ? STATUS_FOUND : STATUS_CLEAN;
    if (live)
        dprintf((int)strtol(live, NULL, 10), "%d", status);
    arena_release(&report.arena);
    return status;
}
