/* The launches in a journal that may have caused a finding, recovered for a replay. */
#pragma once

#include "tools/replay/launch/launch.h"

struct replay_candidate {
    struct launch launch;
    const char *refusal;     /* why it cannot be replayed, or NULL */
    struct finding finding;  /* the finding, with this launch blamed */
    struct trace *allocated; /* where each buffer was allocated */
    bool is_node;            /* a graph node, whose inputs --capture cannot save */
};
typedef LIST(struct replay_candidate) replay_candidate_list;

/* NULL if a replay can show a finding of this kind, else why not. */
const char *candidate_refuse_kind(const struct finding *finding);
/* Adds the launch that the finding blames, or else those that it lists, likeliest first. Returns NULL, or why
 * there is none. */
const char *candidate_find(struct report *report, const struct finding *finding,
                           replay_candidate_list *candidates);
