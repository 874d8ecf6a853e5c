/* Lets the readers that need to seek, and the choice between readers, work on pipes too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The first bytes of a file, pipe or socket, without taking them; 0 for anything else. */
size_t spool_peek(int descriptor, void *start, size_t size);
/* A new descriptor that can be read by position: the same file, or a copy in memory of up to `limit` bytes.
 * -1 with errno set on failure. */
int spool_to_file(int descriptor, uint64_t limit);
