#include "tools/replay/verdict/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "tools/replay/verdict/overrun.h"
#include "tools/text/text.h"

static void add_confirmed(const struct verdict_writer *writer, const struct replay_candidate *candidate)
{
    const struct launch *launch = writer->launch;
    struct finding *finding = writer->finding;
    bool had_facts = finding->facts.count;
    finding->certainty = CERTAINTY_CONFIRMED;
    finding->notes = finding->next = (text_list){0};
    finding->candidates.count = 0;
    if (writer->experiment->outcome == EXPERIMENT_OVERRUN) {
        overrun_describe(writer, candidate);
    } else {
        ADD_LINE(
            writer, notes,
            "Confirmed: replayed alone, the launch fails with %s again, straight after a native reference "
            "kernel ran correctly on the same GPU. The cause is in the kernel or its arguments, not in the "
            "rest of the job, and this GPU does run native code.",
            writer->experiment->error);
        ADD_LINE(writer, next,
                 "check the arguments against what the kernel needs, or report it to the kernel's authors");
    }
    if (writer->experiment->outcome == EXPERIMENT_OVERRUN || !had_facts)
        ADD_LINE(writer, facts, "grid (%u,%u,%u), block (%u,%u,%u)", launch->grid[0], launch->grid[1],
                 launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
}

static void add_unconfirmed(const struct verdict_writer *writer)
{
    const struct experiment *experiment = writer->experiment;
    text_list next = writer->finding->next;
    writer->finding->next = (text_list){0};
    LIST_EACH (line, &next)
        if (!text_starts_with(*line, "cufence confirm"))
            ADD_LINE(writer, next, "%s", *line);
    if (experiment->outcome == EXPERIMENT_OUR_ALIGNMENT) {
        ADD_LINE(
            writer, notes,
            "Not confirmed: the replay is misaligned too, but clean once its buffers start on multiples of "
            "512 bytes, as the driver's do. The kernel needs more alignment than --align gave.");
        return;
    }
    if (experiment->outcome == EXPERIMENT_OTHER_FAULT &&
        llabs(writer->launch->fault.distance) >= TRIAL_WIDEST_PADDING) {
        ADD_LINE(
            writer, notes,
            "Not confirmed: the replay fails too, with %s, but an access so far out is beyond the 32 MiB "
            "that a replay can measure.",
            experiment->error);
        return;
    }
    if (experiment->outcome == EXPERIMENT_CLEAN)
        ADD_LINE(writer, notes, "Not confirmed: the fault did not recur when the launch was replayed alone.");
    else
        ADD_LINE(
            writer, notes,
            "Not confirmed: the replay fails with %s however much padding its buffers have. That may be the "
            "job's fault, or come from what a replay lacks.",
            experiment->error);
    if (launch_has_contents(writer->launch)) {
        ADD_LINE(writer, notes, "It may depend on other work, on timing, or on the module's variables.");
    } else {
        ADD_LINE(writer, notes, "It may depend on the data in the buffers.");
        ADD_LINE(writer, next, "cufence run --capture=%s -- YOUR_COMMAND, and confirm that run's journal",
                 text_shell_word(writer->arena, candidate_pattern(writer->arena, writer->launch)));
    }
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
    ADD_LINE(
        writer, notes, "%s in %s on GPU %d (%s), with %s%s.%s",
        text_count(writer->arena, experiment->trials, "trial", "trials"),
        text_count(writer->arena, experiment->processes, "process", "processes"), experiment->executor.device,
        experiment->executor.gpu, captured ? "the job's captured data" : "made-up data in the buffers",
        experiment->executor.moved ? ", not all at their old addresses" : "",
        experiment->timeouts ? arena_printf(writer->arena, " %u ran into the time limit, and showed nothing.",
                                            experiment->timeouts)
                             : "");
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
