/* Changes to a finished journal's file. The library and the command share this. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/shared/journal/format.h"

/* Whether a file may grow to this size; past the limit, a write would raise SIGXFSZ. */
bool rewrite_may_reach(uint64_t size);
bool rewrite_trailer(const char *path, const char *key, const void *value, size_t size);
/* Writes the trailer of the file at `path`, which has none if it is gone, at the descriptor's position. */
bool rewrite_copy_trailer(int to, const char *path, uint64_t trailer_start);
/* `journal` is a whole mapping of the file at `source`. Puts a copy of just its used parts at `path`, or with
 * `summary_only` of just the counts and notes. On failure what was at `path` stays. */
bool rewrite_compact(const char *path, const char *source, const struct journal_header *journal,
                     bool summary_only);
/* Writes all the bytes, unless the limit on a file's size would stop that. */
bool rewrite_all(int descriptor, const void *bytes, size_t size);
