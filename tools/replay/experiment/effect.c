#include "tools/replay/experiment/effect.h"

enum {
    CONTROLS = 3
};

static struct trial_result run_with(struct trials *trials, struct trial trial, uint8_t fill)
{
    trial.outputs = OUTPUTS_COMPARED;
    trial.fill = fill;
    return trials_run(trials, trial);
}

static bool repeats(struct trials *trials, struct trial trial)
{
    for (int i = 0; i < CONTROLS; i++) {
        struct trial_result control = run_with(trials, trial, 0);
        if (control.status != TRIAL_CLEAN || control.differs)
            return false;
    }
    return true;
}

static enum effect test_with(struct trials *trials, int buffer, bool patterned)
{
    /* A NaN survives a product with zero, and a large number survives a maximum. */
    static const uint8_t fills[] = {0xff, 0x7b};
    struct trial trial = {buffer, .patterned = patterned, .painted = true, .outputs = OUTPUTS_SAVED};
    struct trial_result first = trials_run(trials, trial);
    if (first.status != TRIAL_CLEAN) /* the kernel may have used the pattern as an index */
        return patterned ? EFFECT_NO_OUTPUT : EFFECT_UNSTEADY;
    if (!repeats(trials, trial))
        return EFFECT_UNSTEADY;
    for (size_t i = 0; i < sizeof fills; i++) {
        struct trial_result result = run_with(trials, trial, fills[i]);
        if (result.status == TRIAL_TOO_SLOW || result.status == TRIAL_TROUBLE)
            return EFFECT_UNSTEADY;
        if (result.status != TRIAL_CLEAN)
            return EFFECT_DEPENDS;
        if (result.differs)
            return repeats(trials, trial) ? EFFECT_DEPENDS : EFFECT_UNSTEADY;
    }
    return first.differs ? EFFECT_DISCARDED : EFFECT_NO_OUTPUT;
}

/* Zeroed inputs can hide a dependence, as in a product, so a pattern is tried too. */
enum effect effect_test(struct trials *trials, int buffer)
{
    enum effect own = test_with(trials, buffer, false);
    if (own == EFFECT_DEPENDS || own == EFFECT_UNSTEADY ||
        (own == EFFECT_DISCARDED && launch_has_contents(trials->launch)))
        return own;
    enum effect patterned = test_with(trials, buffer, true);
    return patterned == EFFECT_NO_OUTPUT ? own : patterned;
}
