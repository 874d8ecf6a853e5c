/* Keeping the folder of journals from growing without end. */
#pragma once

#include "interpose/shared/journal/format.h"

/* Marks a new journal as in use, for as long as any process has it open or mapped. */
void folder_hold(int descriptor);
/* Of what earlier runs left, removes all but the newest summaries, and shrinks the journals of this host's
 * processes that ended without doing so. Gives up after a second. */
void folder_tidy(const char *folder, const struct journal_header *own);
