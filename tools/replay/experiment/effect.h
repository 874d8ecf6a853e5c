/* Whether what lies behind a buffer gets into the kernel's results. */
#pragma once

#include "tools/replay/executor/trials.h"

enum effect {
    EFFECT_NO_OUTPUT, /* cannot tell: it changed none of its buffers */
    EFFECT_UNSTEADY,  /* cannot tell: equal runs gave different results, or did not finish */
    EFFECT_DISCARDED,
    EFFECT_DEPENDS,
};

enum effect effect_test(struct trials *trials, int buffer);
