/* What a faulting address shows about a launch's buffers. Each function sets the finding's kind, buffer and
 * first facts. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

void address_explain(struct fault *fault);
void address_explain_misaligned(struct fault *fault);
/* For a fault whose address is not known. */
void address_guess(struct fault *fault);
