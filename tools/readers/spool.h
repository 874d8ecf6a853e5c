/* Lets the readers that need to seek work on pipes and on packed files too. */
#pragma once

#include <stdint.h>

#include "tools/readers/decompress.h"

/* A new descriptor that can be read by position: the same file, or a copy in memory of up to `limit` bytes.
 * -1 with errno set on failure. */
int spool_to_file(struct decompress *input, uint64_t limit);
