/* The conditions that a kernel asserts, from the strings that its code refers to. */
#pragma once

#include "tools/model/finding.h"

/* `data` is an image. Empty unless it has native code for sm_75 to sm_90. */
text_list conditions_of_kernel(struct arena *arena, const void *data, size_t length, const char *kernel);
