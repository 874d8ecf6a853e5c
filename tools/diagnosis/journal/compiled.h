#pragma once

#include "tools/diagnosis/journal/context.h"

/* If the trace passes through code that Inductor wrote, sets the lines that this was compiled from. The
 * job's Python has put those in the trailer; cufence_inductor.py has the format. */
void compiled_add_sources(struct diagnosis_context *diagnosis, struct trace *trace);
