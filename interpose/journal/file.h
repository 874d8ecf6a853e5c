/* The journal as a file: making it, shrinking it at the end, and keeping its folder tidy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

/* The mapping, with the header in it; NULL if not even memory can be had. */
struct journal_header *file_create(const struct journal_header *header, const char *host) BLOCKS;
/* Where another process can read the journal; NULL if nowhere. */
const char *file_path(void);
/* The path of the journal with `suffix` after it; false if it is not on disk. */
bool file_sibling(const char *suffix, char *path, size_t size);
/* Appends a key and its value to the trailer. */
void file_trailer(const char *key, const void *value, size_t size) BLOCKS;
/* Shrinks the file, as rewrite_compact does. What the process writes afterwards no longer reaches the disk.
 */
void file_seal(const struct journal_header *journal, bool summary_only) BLOCKS;
/* Tidies the journal's folder, as folder_tidy does. */
void file_prune(const struct journal_header *journal) BLOCKS;
