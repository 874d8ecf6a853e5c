/* What became of a journal's process. A journal records an orderly exit, but neither a signal nor _exit, and
 * only a process's parent is told which of those it was. */
#pragma once

#include "tools/diagnosis/journal/context.h"

/* Whether the process ran on this machine and has ended, even if nobody has reaped it yet. */
bool fate_has_ended(const struct journal *journal);
/* Worded to follow a subject: "died of SIGKILL (Killed)", "is still running". */
const char *fate_text(const struct diagnosis_context *diagnosis);
/* A line for the summary of `cufence run`, if the process is one that the job started and its journal breaks
 * off; else NULL. */
const char *fate_of_lost_worker(const struct diagnosis_context *diagnosis);
