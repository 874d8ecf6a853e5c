/* Which findings `cufence confirm` can take further. */
#pragma once

#include "tools/diagnosis/journal/context.h"

/* Whether a replay of one launch can show a finding of this kind. */
bool confirmable_kind(enum finding_kind kind);
/* Adds the command to the finding's next steps, if a kernel is involved and the journal is a file. */
void confirmable_suggest(struct diagnosis_context *diagnosis, struct finding *finding);
