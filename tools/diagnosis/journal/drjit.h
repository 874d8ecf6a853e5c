/* What a fault in one of Dr.Jit's kernels leaves open, and how to settle it. */
#pragma once

#include "tools/diagnosis/journal/context.h"

/* Does nothing to a finding in any other kernel. */
void drjit_advise(struct diagnosis_context *diagnosis, struct finding *finding);
