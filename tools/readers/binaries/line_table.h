/* The DWARF line table of a cubin, versions 2 to 4. libdw does not serve here: it applies no CUDA
 * relocations, and NVIDIA's records of inlining count rows from the start of each sequence, which libdw
 * merges. */
#pragma once

#include "interpose/shared/image/sections.h"
#include "tools/readers/binaries/source_line.h"

/* Sets the places in `found` for a byte of the code section with this index, where the table has them. */
void line_table_find(struct arena *arena, const struct sections *cubin, size_t code_index, uint64_t offset,
                     struct source_line *found);
