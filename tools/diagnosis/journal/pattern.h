/* The bytes that cufence itself puts in device memory, and what a kernel does that takes them for an index.
 */
#pragma once

#include "tools/diagnosis/journal/snapshot.h"

/* The paint at an address, given the header's `pattern`. */
uint8_t pattern_byte(uint32_t pattern, uint64_t address);
/* A link of kind LINK_PAINT or LINK_FILL if the page is at a pointer of the work's plus such an index; else
 * LINK_NONE. */
struct link pattern_link(const struct heap_snapshot *snapshot, const struct work *work, uint64_t page);
