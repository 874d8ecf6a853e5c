/* The compressed entries of a fatbin. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

enum {
    UNPACK_MOST_BYTES = 1 << 30
};

/* A copy of the entry's plain bytes, for free(). NULL when it is damaged, packed in an unknown way or larger
 * than UNPACK_MOST_BYTES. */
void *unpack_entry(const struct image_entry *entry);
/* The first cubin in the image that has this kernel, for free(); NULL if there is none. */
void *unpack_cubin_with(const struct image *image, const char *kernel, size_t *size);
/* The toolkit that built the image, 118 for CUDA 11.8, as its smallest entry states it; 0 when it does not.
 */
unsigned unpack_toolkit(const struct image *image);
/* Whether an entry may hold a function. Only small entries are opened to see. */
bool unpack_has_code(const struct image *image);
