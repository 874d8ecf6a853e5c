/* From a finding back to the launches in its journal. */
#pragma once

#include "tools/replay/launch/launch.h"

struct replay_candidate {
    struct launch launch;
    const char *refusal;     /* why it cannot be replayed, or NULL */
    struct finding finding;  /* its kernel, process and lines */
    struct trace *allocated; /* for each buffer */
    bool is_node;            /* of a graph, whose inputs `capture` cannot save */
};
typedef LIST(struct replay_candidate) replay_candidate_list;

/* NULL if a replay can show a finding of this kind, else why not. */
const char *candidate_refuse_kind(const struct finding *finding);
/* The launch that the finding blames, or else those that it lists, likeliest first. Returns NULL, or why
 * there is none. */
const char *candidate_find(struct report *report, const struct finding *finding,
                           replay_candidate_list *candidates);
