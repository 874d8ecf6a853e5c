#include "tools/replay/replays.h"

#include "tools/text/text.h"

struct executor_settings replays_executor(struct replay_settings settings,
                                          const struct replay_candidate *candidate)
{
    return (struct executor_settings){settings.device < 0 ? (int)candidate->finding.process.gpu.value
                                                          : settings.device,
                                      .device_is_hint = settings.device < 0};
}

static struct experiment replay(struct arena *arena, struct replay_settings settings,
                                const struct replay_candidate *candidate)
{
    struct trials trials = {&candidate->launch, replays_executor(settings, candidate),
                            .time_limit = settings.time_limit};
    const char *name =
        candidate->finding.kernel.short_name ? candidate->finding.kernel.short_name : "a kernel";
    struct experiment experiment = {EXPERIMENT_TROUBLE, .trouble = candidate->refusal};
    if (!candidate->refusal) {
        text_complain("replaying %.140s; this runs the GPU code that is kept in %s", name,
                      candidate->finding.source);
        experiment = experiment_run(arena, &trials);
    }
    if (experiment.outcome == EXPERIMENT_TROUBLE)
        text_complain("cannot replay %.140s: %s", name, experiment.trouble);
    return experiment;
}

struct replay_candidate *replays_try(struct arena *arena, struct replay_settings settings,
                                     const replay_candidate_list *candidates, struct experiment *kept)
{
    struct replay_candidate *chosen = NULL;
    LIST_EACH (candidate, candidates) {
        struct experiment experiment = replay(arena, settings, candidate);
        if (experiment_confirms(&experiment) || (!chosen && experiment.outcome != EXPERIMENT_TROUBLE)) {
            chosen = candidate;
            *kept = experiment;
        }
        if (experiment_confirms(&experiment) || *experiment.executor.trouble)
            break;
    }
    return chosen;
}
