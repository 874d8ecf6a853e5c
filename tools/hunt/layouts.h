/* The layouts after the first: every buffer guarded, at its end and then at its start. */
#pragma once

#include "tools/hunt/runs.h"

/* Whether the run's finding may come from cufence's own alignment alone. */
bool layouts_may_be_alignment(const struct run *run);
/* Each returns the run that has found something, or NULL, and notes what it tried. */
struct run *layouts_try_tight(struct hunt *hunt, const struct run *first);
struct run *layouts_try_before(struct hunt *hunt, const struct run *first);
/* For a run that ended in a wild access, whose index may be paint: a run that shows a read just outside a
 * buffer instead, or NULL. */
struct run *layouts_try_for_cause(struct hunt *hunt, const struct run *wild);
