/* The Xid 31 line in the kernel's log: the fallback where the fault record cannot be had. */
#pragma once

#include <stdbool.h>

#include "interpose/shared/journal/format.h"

/* Sets the page and access if the line tells of a page fault in that process. */
bool kernel_log_parse(const char *line, int pid, struct journal_evidence *evidence);
/* Takes the newest such line of this process from the last minute. Safe in a signal handler. */
void kernel_log_read(struct journal_evidence *evidence);
