#include "tools/replay/verdict/verdict.h"

#include <stdlib.h>

#include "tools/replay/verdict/cause.h"
#include "tools/replay/verdict/overrun.h"
#include "tools/text/text.h"

static void add_confirmed(const struct verdict_writer *writer, const struct replay_candidate *candidate)
{
    struct finding *finding = writer->finding;
    finding->certainty = CERTAINTY_CONFIRMED;
    finding->notes = finding->next = (text_list){0};
    finding->candidates.count = 0;
    if (writer->experiment->outcome == EXPERIMENT_OVERRUN) {
        overrun_describe(writer, candidate);
    } else if (writer->experiment->outcome == EXPERIMENT_FAR_INDEX) {
        cause_describe_index(writer);
    } else {
        ADD_LINE(writer, notes,
                 "Confirmed: replayed alone, it fails with %s again. A reference kernel ran correctly on the "
                 "same GPU, "
                 "so the cause is in this kernel or its arguments.",
                 writer->experiment->error);
        ADD_LINE(writer, next,
                 "check the arguments against what the kernel needs, or report it to the kernel's authors");
    }
    if (!finding->facts.count)
        writer_add_grid(writer);
}

static void add_unconfirmed(const struct verdict_writer *writer)
{
    const struct experiment *experiment = writer->experiment;
    bool captured = launch_has_contents(writer->launch);
    text_list next = writer->finding->next;
    writer->finding->next = (text_list){0};
    if (experiment->outcome == EXPERIMENT_OUR_ALIGNMENT)
        ADD_LINE(
            writer, notes,
            "Not confirmed: the kernel needs more alignment than --align gave. It is clean with buffers that "
            "start on multiples of 512 bytes, as the driver's do.");
    else if (experiment->outcome == EXPERIMENT_CLEAN)
        ADD_LINE(
            writer, notes, "Not confirmed: replayed alone, the launch is clean. The fault may depend on %s.",
            captured ? "other work, on timing, or on the module's variables" : "the data in the buffers");
    else if (llabs(writer->launch->fault.distance) >= TRIAL_WIDEST_PADDING)
        ADD_LINE(writer, notes,
                 "Not confirmed: the replay fails too, with %s, but beyond the 32 MiB that it can measure.",
                 experiment->error);
    else
        ADD_LINE(
            writer, notes,
            "Not confirmed: the replay fails with %s however much padding its buffers have. That may be the "
            "job's fault, or come from what a replay lacks.",
            experiment->error);
    if (!captured && (experiment->outcome == EXPERIMENT_CLEAN ||
                      (experiment->outcome == EXPERIMENT_OTHER_FAULT &&
                       llabs(writer->launch->fault.distance) < TRIAL_WIDEST_PADDING)))
        ADD_LINE(writer, next, "cufence run --capture=%s -- YOUR_COMMAND, and confirm that run's journal",
                 text_shell_word(writer->arena, candidate_pattern(writer->arena, writer->launch)));
    LIST_EACH (line, &next)
        if (!writer->finding->next.count && !text_starts_with(*line, "cufence confirm"))
            ADD_LINE(writer, next, "%s", *line);
}

static void add_method(const struct verdict_writer *writer)
{
    const struct experiment *experiment = writer->experiment;
    bool captured = launch_has_contents(writer->launch);
    writer_detail(writer, "contents", captured ? "captured" : "synthetic", 0);
    writer_detail(writer, "replayed_on", arena_copy(writer->arena, experiment->executor.gpu), 0);
    writer_detail(writer, "addresses", experiment->executor.moved ? "moved" : "restored", 0);
    writer_detail(writer, "trials", NULL, experiment->trials);
    writer_detail(writer, "processes", NULL, experiment->processes);
    if (experiment->timeouts)
        ADD_LINE(writer, notes, "%s ran into the time limit, and showed nothing; --time-limit raises it.",
                 text_count(writer->arena, experiment->timeouts, "trial", "trials"));
}

void verdict_write(struct report *report, struct replay_candidate *candidate,
                   const struct experiment *experiment)
{
    struct verdict_writer writer = {report, &report->arena, &candidate->finding, &candidate->launch,
                                    experiment};
    if (experiment_confirms(experiment))
        add_confirmed(&writer, candidate);
    else
        add_unconfirmed(&writer);
    add_method(&writer);
}
