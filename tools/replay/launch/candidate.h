/* The launches in a journal that may have caused a finding, recovered for a replay. */
#pragma once

#include "tools/replay/launch/launch.h"

struct replay_candidate {
    struct launch launch;
    const char *refusal;     /* why it cannot be replayed, or NULL */
    struct finding finding;  /* the finding, with this launch blamed */
    struct trace *allocated; /* where each buffer was allocated */
    bool was_blamed;         /* by the report already, so the finding has its facts about the access too */
};
typedef LIST(struct replay_candidate) replay_candidate_list;

/* NULL if a replay can show a finding of this kind, else why not. */
const char *candidate_refuse_kind(const struct finding *finding);
/* Adds the launch that the finding blames, or else those that it lists, likeliest first. Returns NULL, or why
 * there is none. */
const char *candidate_find(struct report *report, const struct finding *finding,
                           replay_candidate_list *candidates);
/* Adds the first launch of each kernel whose inputs were saved beside this journal. Their findings have a
 * made-up kind. */
void candidate_find_saved(struct report *report, const char *path, replay_candidate_list *candidates);
/* What --capture needs to save this launch's inputs: the start of its symbol, as a shell pattern. */
const char *candidate_pattern(struct arena *arena, const struct launch *launch);
