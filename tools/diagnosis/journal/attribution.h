/* Attributes a fault to a launch, a copy or a graph node. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

/* Returns the work that was running and fits the evidence best, the likeliest first. Sets the fault's work,
 * link and heap snapshot, which lives in `scratch`. */
work_list attribution_find(struct fault *fault, struct arena *scratch);
bool attribution_is_one_kernel(const work_list *list);
/* Several nodes of one launched graph count as one. */
bool attribution_is_one_launch(const work_list *list);
/* Blames the kernel if one fits best, and lists the candidates if there are several. */
void attribution_describe(struct fault *fault, const work_list *candidates);
