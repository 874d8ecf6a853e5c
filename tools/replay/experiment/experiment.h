/* An experiment is all the trials of one launch, and what they showed. */
#pragma once

#include "tools/replay/experiment/bad_index.h"
#include "tools/replay/experiment/effect.h"
#include "tools/replay/experiment/tiling.h"

enum experiment_outcome {
    EXPERIMENT_TROUBLE,       /* it could not be replayed; see `trouble` */
    EXPERIMENT_CLEAN,         /* the job's fault did not recur */
    EXPERIMENT_OTHER_FAULT,   /* it fails with any padding, maybe for a new reason; see `error` */
    EXPERIMENT_OUR_ALIGNMENT, /* misaligned, but not with buffers aligned as the driver aligns them */
    EXPERIMENT_RECURS,        /* an illegal instruction or misaligned access, as in the job */
    EXPERIMENT_FAR_INDEX,     /* an index leads beyond all the padding; see `index` */
    EXPERIMENT_OVERRUN
};

struct overrun {
    int buffer;
    enum side side;
    struct reach reach;
};

struct experiment {
    enum experiment_outcome outcome;
    const char *trouble, *error;
    struct overrun overrun;
    LIST(struct overrun) others; /* measured only as far as they write */
    enum effect effect;
    struct tiling tiling;
    struct bad_index index;
    struct executor_facts executor;
    unsigned trials, processes, timeouts;
};

/* Whether the replay showed the job's fault again. */
static inline bool experiment_confirms(const struct experiment *experiment)
{
    return experiment->outcome == EXPERIMENT_OVERRUN || experiment->outcome == EXPERIMENT_RECURS ||
           experiment->outcome == EXPERIMENT_FAR_INDEX;
}

/* Prints its progress to standard error. */
struct experiment experiment_run(struct arena *arena, struct trials *trials);
