/* The host stacks in a compute-sanitizer record. */
#pragma once

#include "tools/readers/logs/scan.h"

/* `body` is the line without its bar and indentation. False if it is no part of a stack. Uses the process's
 * stage. */
bool sanitizer_stack_read(struct scan *scan, struct log_event *event, const char *body);
