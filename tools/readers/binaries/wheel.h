/* The binaries in a wheel, or in any zip file. A large one passes through a temporary file, and its progress
 * is printed. */
#pragma once

#include "tools/readers/binaries/binary.h"

#define WHEEL_MAGIC "PK\3\4"

enum {
    WHEEL_MOST_MEMBER_GIB = 4,
    WHEEL_MOST_TOTAL_GIB = 16
};

/* Adds each member that holds GPU code or cannot be read, as PATH/MEMBER. Returns NULL, or why the wheel as a
 * whole cannot be read. `mapped` is as for binary_read. */
const char *wheel_read(struct arena *arena, struct span file, bool mapped, const char *path,
                       binary_list *binaries);
