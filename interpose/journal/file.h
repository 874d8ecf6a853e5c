/* The journal as a file: making it, finding it room, putting it back when it is deleted, and shrinking it at
 * the end. Its mapping keeps its address throughout. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

/* Blocks are allocated in aligned pieces of this size, which is that of the page cache's largest folio.
 * Writing to a mapping needs blocks for the whole folio, and raises SIGBUS if they cannot be had. */
enum {
    FILE_PIECE = 2 << 20
};

static inline uint64_t file_whole_pieces(uint64_t size)
{
    return (size + FILE_PIECE - 1) / FILE_PIECE * FILE_PIECE;
}

/* The mapping, with the header in it; NULL if not even memory can be had. Only its first `usable` bytes may
 * be touched, and what file_allocate adds. */
struct journal_header *file_create(const struct journal_header *header, uint64_t usable,
                                   const char *host) BLOCKS;
/* Makes the range usable, for a section to move there. If the disk has no room, the journal moves to memory.
 */
bool file_allocate(uint64_t offset, uint64_t size) REQUIRES(main_lock);
/* For the background thread: puts back a journal that has been gone for a second, if its folder's parent
 * exists. */
void file_watch(uint64_t now) BLOCKS;
/* Where another process can read the journal, which is put back if it is gone; NULL if nowhere. */
const char *file_path(void) BLOCKS;
/* The path of the journal with `suffix` after it; false if it is not on disk. */
bool file_sibling(const char *suffix, char *path, size_t size);
/* Appends a key and its value to the trailer. */
void file_trailer(const char *key, const void *value, size_t size) BLOCKS;
/* Shrinks the file, as rewrite_compact does. What the process writes afterwards no longer reaches the disk,
 * unless the file is deleted and this is called again. */
void file_seal(const struct journal_header *journal, bool summary_only) BLOCKS;
/* Tidies the journal's folder, as folder_tidy does. */
void file_prune(const struct journal_header *journal) BLOCKS;
