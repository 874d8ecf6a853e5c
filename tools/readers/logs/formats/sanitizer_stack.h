/* The host stacks in a compute-sanitizer record. */
#pragma once

#include "tools/readers/logs/scan.h"

/* `body` is the line without its "=========" and indentation. False if it is no part of a stack. The
 * process's `stage` holds the role of the stack being read. */
bool sanitizer_stack_read(struct scan *scan, struct log_event *event, const char *body);
