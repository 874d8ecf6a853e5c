/* Is a CUDA toolkit older than a GPU? Capabilities are written as in sm_90: 90, 120. */
#pragma once

#include "tools/text/arena.h"

/* The first known GPU model that stands as a word in `text`, such as "H20", or NULL. */
const char *old_build_model_in(struct arena *arena, const char *text);
/* The first toolkit that compiles for a capability, such as "11.8", or NULL. */
const char *old_build_first_toolkit(int capability);

/* "Suspected: an old build. ..." when `toolkit` ("11.8") came before the GPU's architecture or before the
 * model itself; else NULL. `toolkit` and `model` may be NULL, and `capability` 0. */
const char *old_build_sentence(struct arena *arena, const char *toolkit, const char *model, int capability);
