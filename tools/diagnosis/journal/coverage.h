/* What the journals of a report checked, and what they could not see. */
#pragma once

#include "tools/diagnosis/journal/context.h"

/* Adds the journal's counts and notes to the report's. */
void coverage_add(struct report *report, const struct journal *journal);
/* Adds a note unless another process has added the same. The text must live as long as the report. */
void coverage_note(struct report *report, const char *note);
/* `alignment` is the largest that left slack in any of the journals. */
void coverage_note_slack(struct report *report, uint32_t alignment);
