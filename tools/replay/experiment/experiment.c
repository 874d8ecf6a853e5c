#include "tools/replay/experiment/experiment.h"

#include "tools/text/text.h"

enum {
    ILLEGAL_INSTRUCTION = 715,
    MOST_OTHERS = 8
};

static void experiment_instruction(struct trials *trials, struct experiment *experiment,
                                   const struct trial_result *first)
{
    bool misaligned = trials->launch->fault.kind == KIND_MISALIGNED, realignable = false;
    if (misaligned ? first->status != TRIAL_MISALIGNED : first->error != ILLEGAL_INSTRUCTION)
        return;
    LIST_EACH (buffer, &trials->launch->buffers)
        realignable |= buffer->address % 512 != 0;
    bool our_alignment = misaligned && realignable &&
                         trials_run(trials, (struct trial){.realigned = true}).status == TRIAL_CLEAN;
    experiment->outcome = our_alignment ? EXPERIMENT_OUR_ALIGNMENT : EXPERIMENT_RECURS;
}

static bool is_reported(const struct job_fault *fault, int buffer, enum side side)
{
    return fault->buffer == buffer && (fault->distance < 0) == (side == SIDE_START);
}

/* Guards one side of one buffer at a time. The side that the job's report blames is left to reach_measure. */
static void survey(struct arena *arena, struct trials *trials, struct experiment *experiment)
{
    const struct launch *launch = trials->launch;
    for (int buffer = 0; buffer < (int)launch->buffers.count; buffer++) {
        struct reach sides[SIDE_COUNT];
        reach_scan(trials, buffer, sides);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            struct overrun overrun = {buffer, side, sides[side]};
            if (is_reported(&launch->fault, buffer, side))
                experiment->overrun = overrun;
            else if (experiment->others.count < MOST_OTHERS &&
                     (overrun.reach.written || reach_faults(trials, buffer, side)))
                *LIST_ADD(arena, &experiment->others) = overrun;
        }
    }
}

/* Made-up contents can cause overruns of their own, so an overrun counts only if it goes as far as the job's
 * did: to the byte in the report, or else off the buffer's page. */
static bool explains_fault(struct arena *arena, struct trials *trials, struct overrun *overrun)
{
    const struct job_fault *fault = &trials->launch->fault;
    const struct launch_buffer *buffer = &trials->launch->buffers.items[overrun->buffer];
    text_complain("sliding a guard along %s", launch_buffer_text(arena, trials->launch, overrun->buffer));
    reach_measure(trials, overrun->buffer, overrun->side, &overrun->reach);
    int64_t passed = fault->buffer < 0     ? reach_align(buffer, overrun->side, 0, TRIAL_PAGE)
                     : fault->distance < 0 ? -fault->distance - 1
                                           : fault->distance;
    return (int64_t)overrun->reach.most > passed;
}

static bool find_overrun(struct arena *arena, struct trials *trials, struct experiment *experiment)
{
    text_complain("guarding %s, one at a time",
                  text_count(arena, trials->launch->buffers.count, "buffer", "buffers"));
    survey(arena, trials, experiment);
    if (trials->launch->fault.buffer >= 0)
        return explains_fault(arena, trials, &experiment->overrun);
    LIST_EACH (other, &experiment->others)
        if (explains_fault(arena, trials, other)) {
            experiment->overrun = *other;
            *other = experiment->others.items[--experiment->others.count];
            return true;
        }
    return false;
}

static void experiment_overrun(struct arena *arena, struct trials *trials, struct experiment *experiment)
{
    struct overrun *overrun = &experiment->overrun;
    if (!find_overrun(arena, trials, experiment))
        return;
    experiment->outcome = EXPERIMENT_OVERRUN;
    text_complain("it reaches %s; comparing results with other bytes there",
                  text_bytes(arena, overrun->reach.most));
    experiment->effect = effect_test(trials, overrun->buffer);
    if (overrun->side == SIDE_END) {
        text_complain("testing tile shapes");
        experiment->tiling = tiling_test(arena, trials, overrun->buffer, &overrun->reach);
    }
    if (experiment->tiling.verdict == TILING_CONFIRMED || !launch_has_contents(trials->launch))
        return;
    text_complain("looking for a bad index in the saved inputs");
    experiment->index = bad_index_near(trials, overrun->buffer, overrun->side, &overrun->reach);
    if (experiment->index.found)
        experiment->tiling = (struct tiling){.verdict = TILING_RULED_OUT};
}

static void experiment_far_index(struct trials *trials, struct experiment *experiment)
{
    text_complain("looking for a bad index in the saved inputs");
    experiment->index = bad_index_far(trials);
    if (experiment->index.found)
        experiment->outcome = EXPERIMENT_FAR_INDEX;
}

static struct trial_result run_padded(struct trials *trials, bool about_address)
{
    struct trial_result result = trials_run(trials, (struct trial){0});
    if (result.status != TRIAL_UNMAPPED || !about_address)
        return result;
    text_complain("it faults beyond the padding; trying 32 MiB");
    trials->settings.wide = true;
    return trials_run(trials, (struct trial){0});
}

struct experiment experiment_run(struct arena *arena, struct trials *trials)
{
    enum finding_kind kind = trials->launch->fault.kind;
    bool about_address = kind == KIND_OUT_OF_BOUNDS || kind == KIND_ILLEGAL_ADDRESS;
    struct trial_result first = run_padded(trials, about_address);
    struct experiment experiment = {first.status == TRIAL_CLEAN ? EXPERIMENT_CLEAN : EXPERIMENT_OTHER_FAULT,
                                    .error = arena_copy(arena, first.message)};
    if (first.status == TRIAL_TOO_SLOW)
        experiment.trouble =
            arena_printf(arena,
                         "it did not finish within %g seconds: it may wait for other work or on its data, or "
                         "need a higher --time-limit",
                         trials->time_limit);
    else if (first.status == TRIAL_REJECTED)
        experiment.trouble = arena_printf(arena, "the driver will not launch it here: %s", first.message);
    else if (!about_address)
        experiment_instruction(trials, &experiment, &first);
    else if (first.status == TRIAL_CLEAN)
        experiment_overrun(arena, trials, &experiment);
    else if (first.status == TRIAL_UNMAPPED && launch_has_contents(trials->launch))
        experiment_far_index(trials, &experiment);
    trials_stop(trials);
    if (*trials->facts.trouble)
        experiment.trouble = arena_copy(arena, trials->facts.trouble);
    experiment.outcome = experiment.trouble ? EXPERIMENT_TROUBLE : experiment.outcome;
    experiment.executor = trials->facts;
    experiment.trials = trials->count;
    experiment.processes = trials->processes;
    experiment.timeouts = trials->timeouts;
    return experiment;
}
