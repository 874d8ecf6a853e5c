/* One deliberate overrun under the real library, and what its journal says of it. */
#pragma once

#include "interpose/shared/journal/format.h"
#include "tools/doctor/checkup.h"

struct overrun_result {
    const char *failure; /* why no fault was recorded; or NULL */
    bool culprit_named;  /* progress marks single out the faulting launch */
    enum journal_source source;
    bool address_right; /* the recorded page and access are the planted ones */
    bool core_armed;
    const char *core_failure; /* NULL if a dump names the kernel */
};

/* `evidence` is a value of the option of that name. Leaves no file behind, even when interrupted. */
struct overrun_result overrun_try(struct checkup *checkup, const char *evidence, bool core);
