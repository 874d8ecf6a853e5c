/* A whole file as read-only memory. */
#pragma once

#include "interpose/shared/image/span.h"

/* Returns NULL, or the cause of the failure. The descriptor may be closed afterwards. */
const char *mapping_open(int descriptor, struct span *file);
/* Only a regular file is opened; with `follow` false, not even through a link, so that a folder from
 * elsewhere cannot name files outside itself. */
const char *mapping_open_path(const char *path, bool follow, struct span *file);
void mapping_close(struct span file);
