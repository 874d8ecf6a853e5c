/* Changes to a finished journal's file. The library and the command share this. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/shared/journal/format.h"

/* Whether a file may grow to this size; past the limit, a write would raise SIGXFSZ. */
bool rewrite_may_reach(uint64_t size);
bool rewrite_trailer(const char *path, const char *key, const void *value, size_t size);
/* Replaces the file, of which `journal` is a whole mapping, by a copy of just the used parts, or with
 * `summary_only` of just the counts and notes. On failure the file stays as it was. */
bool rewrite_compact(const char *path, const struct journal_header *journal, bool summary_only);
