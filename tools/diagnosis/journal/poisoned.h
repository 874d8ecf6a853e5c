/* The allocation sites whose buffers were filled with NaNs, as a journal has them. */
#pragma once

#include "tools/model/finding.h"

typedef LIST(uint32_t) key_list;

/* Adds the number of each, which may be there already. */
void poisoned_keys(struct arena *arena, const char *path, key_list *keys);
/* Gives the finding the line and the buffer of the site with this number, and unless it has a kernel, lists
 * the kernels that were given that buffer. False if the journal has no such site. */
bool poisoned_describe(struct report *report, const char *path, uint32_t key, struct finding *finding);
