/* What only the journals of all ranks together can show: which rank never arrived at a collective that the
 * others wait in. */
#pragma once

#include "tools/diagnosis/journal/context.h"

struct idle_rank {
    struct process_facts process;
    const char *source, *fate;
    uint64_t start, end; /* of its process */
    const char *last_work;
    struct trace trace;
};

struct seen_rank {
    int32_t number;
    bool arrived; /* it is in a collective, or may be */
};

struct ranks {
    LIST(struct idle_rank) idle; /* ranks without a finding of their own */
    LIST(struct seen_rank) seen;
    size_t waiting;
    uint64_t first_start, last_end; /* of the ranks that wait */
    int32_t world_size;
    bool has_cause;
    bool gave_up; /* a waiting rank died or timed out, so the others are not just late */
};

/* The journal's findings are those of the report from `first` on. */
void ranks_add(struct ranks *ranks, struct diagnosis_context *diagnosis, size_t first);
void ranks_finish(struct ranks *ranks, struct report *report);
