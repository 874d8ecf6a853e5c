/* What a run did, as far as two runs can be compared: how it failed or ended, and the words that it printed.
 */
#pragma once

#include "tools/hunt/runs.h"

/* Two runs of one layout. A word that they do not agree on, such as a time, counts for nothing. */
struct reference {
    const struct run *runs[2];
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
/* Whether the two end alike, and print as many words. */
bool behaviour_repeats(struct hunt *hunt, struct reference reference);
bool behaviour_ends_alike(struct hunt *hunt, const struct run *one, const struct run *other);
/* If the reference does not repeat, only a new ending or more NaNs count. */
struct change behaviour_change(struct hunt *hunt, struct reference reference, const struct run *run);
