/* Which work a fault came from. */
#pragma once

#include "tools/diagnosis/journal/fault.h"

/* The work that was running and fits the evidence best, the likeliest first. Sets the fault's work, link and
 * scene, which lives in `scratch`. */
work_list attribution_find(struct fault *fault, struct arena *scratch);
bool attribution_is_one_kernel(const work_list *list);
/* Blames the one, or lists the several. */
void attribution_describe(struct fault *fault, const work_list *candidates);
