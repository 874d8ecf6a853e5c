#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/diagnosis/inputs.h"
#include "tools/diagnosis/order.h"
#include "tools/job/preload.h"
#include "tools/render/render.h"
#include "tools/replay/launch/folder.h"
#include "tools/replay/replays.h"
#include "tools/replay/sanitizer.h"
#include "tools/replay/verdict/bug_report.h"
#include "tools/replay/verdict/verdict.h"
#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

static const char help[] =
    "usage: cufence confirm [options] PATH\n\n"
    "Replays the launch behind a finding on a GPU, to learn which argument it overruns, how far,\n"
    "whether an unmasked tile is the cause and whether results are affected.\n"
    "PATH is a journal, a folder of journals, or a folder that confirm wrote. A replay runs the\n"
    "GPU code in it, so trust it as you would a program.\n\n"
    "  --json                print one JSON object\n"
    "  --finding N           take the report's Nth finding, not the first that can be replayed\n"
    "  --out FOLDER          a new folder for the bug report (cufence-report-JOURNAL)\n"
    "  --device N            the GPU to use (the job's)\n"
    "  --sanitizer           also replay it under compute-sanitizer, for shared memory and races\n"
    "  --time-limit SECONDS  for each trial (10)\n\n"
    "Exits 0 when nothing is wrong, 1 on an error finding, 2 when it cannot replay.\n"
    "\nexamples:\n"
    "  cufence confirm cufence-logs\n"
    "  cufence confirm --finding 2 --out for-vendor cufence-logs\n";

struct request {
    char *path;
    const char *out;
    bool json, sanitizer;
    bool once; /* internal: just run a folder's launch, as compute-sanitizer's target */
    double finding, device, time_limit; /* `finding` and `device` are -1 unless given */
};

static bool parse(int argc, char **argv, struct request *request, int *status)
{
    const char *finding = NULL, *device = NULL, *time_limit = NULL;
    const struct flag flags[] = {
        {"json", .on = &request->json},       {"finding", .value = &finding},
        {"out", .value = &request->out},      {"device", .value = &device},
        {"time-limit", .value = &time_limit}, {"sanitizer", .on = &request->sanitizer},
        {"once", .on = &request->once},       {0}};
    int paths;
    if (!flags_parse(argc, argv, flags, help, &paths, status))
        return false;
    *status = STATUS_TROUBLE;
    request->path = argv[1];
    if (paths != 1)
        text_complain("confirm needs one path: a journal, a folder of them, or a folder that it wrote");
    else if (request->out && access(request->out, F_OK) == 0)
        text_complain("--out needs a new folder, and %s exists", request->out);
    else
        return flags_number("finding", finding, 1, true, &request->finding) &&
               flags_number("device", device, 0, true, &request->device) &&
               flags_number("time-limit", time_limit, 0.001, false, &request->time_limit);
    return false;
}

static bool from_folder(struct report *report, const char *path, replay_candidate_list *candidates)
{
    struct replay_candidate *candidate = LIST_ADD(&report->arena, candidates);
    const struct launch *launch = &candidate->launch;
    const char *failure = folder_read(&report->arena, path, &candidate->launch);
    if (failure) {
        text_complain("cannot read %s: %s", path, failure);
        return false;
    }
    const char *name = kernel_name_demangle(&report->arena, launch->symbol);
    candidate->finding = (struct finding){
        .kind = launch->fault.kind,
        .certainty = CERTAINTY_OBSERVED,
        .source = path,
        .count = 1,
        .kernel = {name, kernel_name_shorten(&report->arena, name),
                   .grid = {true, launch->grid[0], launch->grid[1], launch->grid[2]},
                   .block_size = {true, launch->block[0], launch->block[1], launch->block[2]}}};
    return true;
}

static const struct finding *choose(const struct report *report, const struct request *request)
{
    if (request->finding > 0)
        return report->findings.items[(size_t)request->finding - 1];
    LIST_EACH (finding, &report->findings)
        if (!candidate_refuse_kind(*finding))
            return *finding;
    return report->findings.items[0];
}

/* Leaves the list empty if there is no finding. */
static bool from_journals(struct report *report, const struct request *request,
                          replay_candidate_list *candidates)
{
    if (inputs_read(report, &request->path, 1, JOURNALS_AFTERWARDS).failed)
        return false;
    order_findings(report);
    if (request->finding > (double)report->findings.count) {
        text_complain("there is no finding %g: %s has %zu", request->finding, request->path,
                      report->findings.count);
        return false;
    }
    if (!report->findings.count && !report->coverage.known)
        text_complain("%s is not a journal, and holds none", request->path);
    if (!report->findings.count)
        return report->coverage.known;
    const struct finding *finding = choose(report, request);
    size_t others = report->findings.count - 1;
    report->notes = (text_list){0};
    report->coverage.known = false;
    if (others)
        finding_add_line(report, &report->notes, "The report has %s; --finding N chooses another.",
                         text_count(&report->arena, others, "more finding", "more findings"));
    const char *refusal = candidate_refuse_kind(finding);
    if (refusal || (refusal = candidate_find(report, finding, candidates)))
        text_complain("cannot confirm the finding (%s): %s", finding_kind_title(finding->kind), refusal);
    return !refusal;
}

static bool write_folder(struct report *report, const struct request *request,
                         struct replay_candidate *candidate, const struct experiment *experiment)
{
    const char *path = request->out ? request->out
                                    : arena_printf(&report->arena, "cufence-report-%s",
                                                   text_file_name(candidate->finding.source));
    const char *failure =
        bug_report_write(report, path, !request->out, &candidate->finding, &candidate->launch, experiment);
    if (failure)
        text_complain("cannot write %s: %s", path, failure);
    return !failure;
}

static int confirm(struct report *report, const struct request *request)
{
    replay_candidate_list candidates = {0};
    struct experiment experiment = {0};
    bool is_folder = folder_is_one(&report->arena, request->path), written = true;
    if (!(is_folder ? from_folder(report, request->path, &candidates)
                    : from_journals(report, request, &candidates)))
        return STATUS_TROUBLE;
    struct replay_settings settings = {(int)request->device, request->time_limit};
    if (request->once)
        return is_folder
                   ? sanitizer_target(&candidates.items->launch, replays_executor(settings, candidates.items))
                   : STATUS_TROUBLE;
    if (request->sanitizer && !sanitizer_find(&report->arena)) {
        text_complain("--sanitizer needs compute-sanitizer, from the CUDA toolkit, on the PATH");
        return STATUS_TROUBLE;
    }
    struct replay_candidate *candidate = replays_try(&report->arena, settings, &candidates, &experiment);
    if (candidates.count && !candidate)
        return STATUS_TROUBLE;
    if (candidate && is_folder && experiment.outcome == EXPERIMENT_CLEAN) {
        finding_add_line(report, &report->notes, "The fault did not recur on GPU %d (%s).",
                         experiment.executor.device, experiment.executor.gpu);
    } else if (candidate) {
        if (!is_folder &&
            !experiment_confirms(&experiment)) /* the replay did not single this candidate out */
            candidate->finding = *choose(report, request);
        verdict_write(report, candidate, &experiment);
        report->findings.count = 0;
        *LIST_ADD(&report->arena, &report->findings) = &candidate->finding;
        if (experiment_confirms(&experiment) && (request->out || !is_folder))
            written = write_folder(report, request, candidate, &experiment);
    }
    if (candidate && request->sanitizer)
        sanitizer_fold(report, settings, candidate, report->findings.count ? &candidate->finding : NULL);
    if (request->json)
        render_json(stdout, report);
    else
        render_text(stdout, report, false);
    return !written ? STATUS_TROUBLE : finding_any_error(report) ? STATUS_FOUND : STATUS_CLEAN;
}

int confirm_command(int argc, char **argv)
{
    struct request request = {.finding = -1, .device = -1, .time_limit = REPLAYS_TIME_LIMIT};
    struct report report = {0};
    int status;
    preload_restart_without(argc, argv);
    if (!parse(argc, argv, &request, &status))
        return status;
    status = confirm(&report, &request);
    arena_release(&report.arena);
    return status;
}
