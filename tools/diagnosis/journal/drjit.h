/* What a fault in one of Dr.Jit's kernels leaves open, and how to settle it. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

/* Does nothing to a finding in any other kernel. */
void drjit_advise(struct diagnosis_context *diagnosis, struct finding *finding);
/* Says so if the finding's buffer is a block of Dr.Jit's pool, and no array. */
void drjit_note_block(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer);
/* Whether the faulting address is no likelier to come from its nearest buffer than from any other. */
bool drjit_is_wild(const struct fault *fault);
