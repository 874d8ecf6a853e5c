/* The members of a static library. */
#pragma once

#include "tools/readers/binaries/collector.h"

/* Calls `read_member` with the bytes of each member, and with its name in collector->member, until one call
 * returns false. */
bool archive_read(struct collector *collector, struct span file,
                  bool (*read_member)(struct collector *collector, struct span member));
