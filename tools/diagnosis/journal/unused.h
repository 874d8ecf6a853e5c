/* The lines of a job's suppression files that matched nothing in any of its processes. */
#pragma once

#include "interpose/shared/options/suppression.h"
#include "tools/model/finding.h"
#include "tools/readers/journal/journal.h"
#include "tools/text/index.h"

/* All zero is empty. */
struct unused {
    struct index by_text;
    LIST(struct unused_line *) lines;
};

/* Takes in the lines of the journal's file, and which of them its process applied. */
void unused_add(struct unused *unused, const struct journal *journal);
/* The line has hidden a finding. */
void unused_strike(struct unused *unused, const struct suppression *suppression);
/* Adds the notes, and releases the rest. */
void unused_finish(struct unused *unused, struct report *report);
