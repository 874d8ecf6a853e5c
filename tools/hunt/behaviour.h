/* What a run did, as far as two runs can be compared: how it failed or ended, and the words that it printed.
 */
#pragma once

#include "tools/hunt/runs.h"

enum {
    BEHAVIOUR_MOST_RUNS = 5
};

/* Runs of one layout, with each fill. A word is evidence only if those with zeros agree on it, and all those
 * with NaNs differ from them. So a time counts for nothing. */
struct reference {
    const struct run *zeros[BEHAVIOUR_MOST_RUNS], *nans[BEHAVIOUR_MOST_RUNS];
    size_t zero_count, nan_count;
};

enum change_kind {
    CHANGE_NONE,
    CHANGE_OF_WORD,
    CHANGE_TO_NAN, /* of a word, to a NaN or an infinity */
    CHANGE_OF_ENDING
};

struct change {
    enum change_kind kind;
    const char *before, *after; /* the first line that differs, or the two endings */
};

/* Whether the access itself was seen within a page of a buffer. */
bool behaviour_is_at_an_edge(const struct finding *finding);
/* One kind for every wild access: which buffer it comes near is chance. */
enum finding_kind behaviour_kind_of(const struct finding *finding);
/* Whether the runs with zeros end alike, and print as many words. */
bool behaviour_repeats(struct hunt *hunt, const struct reference *reference);
bool behaviour_ends_alike(struct hunt *hunt, const struct run *one, const struct run *other);
/* If the reference does not repeat, only a new ending or more NaNs count. */
struct change behaviour_change(struct hunt *hunt, const struct reference *reference, const struct run *run);
