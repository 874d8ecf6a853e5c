/* The fatbin container: a header, then entries that each have a header and a payload. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

/* Checks that the container at the start of `bytes` and all of its entries are whole, and gives its size. */
enum image_status fatbin_measure(struct span bytes, size_t *size);
/* As image_next. */
bool fatbin_next(struct span fatbin, size_t *cursor, struct image_entry *entry);
