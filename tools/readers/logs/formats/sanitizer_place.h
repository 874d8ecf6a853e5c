/* The places in a kernel that a compute-sanitizer record names. */
#pragma once

#include "tools/readers/logs/scan.h"

/* `text` is what follows "at ". */
void sanitizer_place_read(struct scan *scan, struct kernel_facts *kernel, const char *text);
/* `text` is what follows "Device Frame:". The fault may be in an inlined function; the outermost frame is the
 * kernel. */
void sanitizer_place_read_caller(struct scan *scan, struct kernel_facts *kernel, const char *text);
