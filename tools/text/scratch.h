/* Folders that the command makes for its own use. */
#pragma once

#include "tools/text/arena.h"

/* TMPDIR, or the system's default. */
const char *scratch_parent(void);
/* A new one there; NULL with errno set on failure. */
const char *scratch_make(struct arena *arena);
/* With all that is in it. Links are not followed. */
void scratch_remove(const char *folder);
