#include "tools/readers/binaries/unpack.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "interpose/shared/image/cubin.h"
#include "interpose/shared/image/ptx.h"
#include "interpose/shared/image/sections.h"

enum {
    LARGEST_WITHOUT_CODE = 8192
};

static bool fill(void *plain, const struct image_entry *entry)
{
    switch (entry->packing) {
    case IMAGE_PLAIN:
        memcpy(plain, entry->bytes, entry->size);
        return true;
    case IMAGE_LZ4:
        return LZ4_decompress_safe((const char *)entry->bytes, plain, (int)entry->size,
                                   (int)entry->plain_size) == (int)entry->plain_size;
    case IMAGE_ZSTD:
        return ZSTD_decompress(plain, entry->plain_size, entry->bytes, entry->size) == entry->plain_size;
    default:
        return false;
    }
}

void *unpack_entry(const struct image_entry *entry)
{
    if (!entry->plain_size || entry->plain_size > UNPACK_MOST_BYTES || entry->size > UNPACK_MOST_BYTES)
        return NULL;
    void *plain = malloc(entry->plain_size);
    if (plain && fill(plain, entry))
        return plain;
    free(plain);
    return NULL;
}

static unsigned smallest_entry_toolkit(const struct image *image, enum image_code code)
{
    struct image_entry entry, smallest = {0};
    for (size_t cursor = 0; image_next(image, &cursor, &entry);)
        if (entry.target.code == code && (!smallest.bytes || entry.plain_size < smallest.plain_size))
            smallest = entry;
    void *plain = unpack_entry(&smallest);
    struct span bytes = {plain, plain ? smallest.plain_size : 0};
    struct ptx_header header;
    unsigned toolkit = ptx_read_header(bytes, &header) ? header.toolkit : cubin_toolkit(bytes);
    free(plain);
    return toolkit;
}

unsigned unpack_toolkit(const struct image *image)
{
    unsigned toolkit = smallest_entry_toolkit(image, IMAGE_CODE_SASS);
    return toolkit ? toolkit : smallest_entry_toolkit(image, IMAGE_CODE_PTX);
}

static bool entry_has_code(const struct image_entry *entry)
{
    void *plain = entry->plain_size <= LARGEST_WITHOUT_CODE ? unpack_entry(entry) : NULL;
    struct span bytes = {plain, entry->plain_size};
    bool found = !plain || (entry->target.code == IMAGE_CODE_SASS
                                ? cubin_has_code(bytes)
                                : span_after(bytes, ".entry").bytes || span_after(bytes, ".func").bytes);
    free(plain);
    return found;
}

bool unpack_has_code(const struct image *image)
{
    struct image_entry entry;
    for (size_t cursor = 0; image_next(image, &cursor, &entry);)
        if (entry_has_code(&entry))
            return true;
    return false;
}

void *unpack_cubin_with(const struct image *image, const char *kernel, size_t *size)
{
    struct image_entry entry;
    struct sections cubin;
    for (size_t cursor = 0; image_next(image, &cursor, &entry);) {
        void *plain = entry.target.code == IMAGE_CODE_SASS ? unpack_entry(&entry) : NULL;
        sections_open((struct span){plain, *size = entry.plain_size}, &cubin);
        if (sections_find(&cubin, ".text.", kernel))
            return plain;
        free(plain);
    }
    return NULL;
}
