/* The section table of a 64-bit little-endian ELF file in memory, with extended numbering. It stands in for
 * libelf, which allocates and which the preloaded library cannot link. */
#pragma once

#include <elf.h>

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

struct sections {
    struct span file, table, names;
    Elf64_Ehdr header;
    size_t count;
};

struct section {
    Elf64_Shdr header;
    struct span data; /* no bytes when it has none in the file, or they lie past its end */
};

enum image_status sections_open(struct span file, struct sections *sections);
/* All zero past the last one. */
struct section sections_at(const struct sections *sections, uint64_t index);
bool sections_named(const struct sections *sections, const struct section *section, const char *name);
/* The index of the first section whose name is `prefix` followed by `rest`, or 0. */
size_t sections_find(const struct sections *sections, const char *prefix, const char *rest);
/* Where the last header or section ends. False when that is past the end of the file. */
bool sections_extent(const struct sections *sections, size_t *extent);
