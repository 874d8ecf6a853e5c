#include "interpose/shared/image/image.h"

#include <elf.h>

#include "interpose/shared/image/cubin.h"
#include "interpose/shared/image/fatbin.h"
#include "interpose/shared/image/ptx.h"
#include "interpose/shared/image/target.h"

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"

/* What nvcc registers with the runtime. */
struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *pieces; /* in version 2; before it, a file name */
};

static enum image_status measure_text(struct span bytes, size_t *size)
{
    struct ptx_header header;
    size_t length = strnlen((const char *)bytes.bytes, bytes.size);
    *size = length < bytes.size ? length + 1 : length;
    return ptx_read_header(span_part(bytes, 0, length), &header) ? IMAGE_OK : IMAGE_FOREIGN;
}

static enum image_status measure(struct span bytes, struct image *image)
{
    if (span_starts_with(bytes, FATBIN_MAGIC)) {
        image->format = IMAGE_FATBIN;
        return fatbin_measure(bytes, &image->size);
    }
    if (span_starts_with(bytes, ELFMAG)) {
        image->format = IMAGE_CUBIN;
        return cubin_measure(bytes, &image->size);
    }
    image->format = IMAGE_PTX;
    return bytes.bytes ? measure_text(bytes, &image->size) : IMAGE_FOREIGN;
}

enum image_status image_open(const void *data, size_t length, struct image *image)
{
    /* A trusted image may reach as far as an address can. */
    struct span bytes = {data, length == IMAGE_TRUSTED ? PTRDIFF_MAX / 2 : length};
    *image = (struct image){0};
    if (length == IMAGE_TRUSTED && span_starts_with(bytes, WRAPPER_MAGIC)) {
        struct wrapper wrapper;
        memcpy(&wrapper, data, sizeof wrapper);
        if (wrapper.version != 1 && wrapper.version != 2)
            return IMAGE_FOREIGN;
        bytes.bytes = wrapper.fatbin;
        image->pieces = wrapper.version == 2 ? wrapper.pieces : NULL;
    }
    enum image_status status = measure(bytes, image);
    if (status == IMAGE_OK)
        image->start = bytes.bytes;
    else
        *image = (struct image){.format = image->format};
    return status;
}

bool image_next(const struct image *image, size_t *cursor, struct image_entry *entry)
{
    struct span bytes = {image->start, image->size};
    struct ptx_header header;
    if (image->format == IMAGE_FATBIN)
        return fatbin_next(bytes, cursor, entry);
    if (*cursor >= image->size)
        return false;
    *cursor = image->size;
    *entry = (struct image_entry){.bytes = image->start, .size = image->size, .plain_size = image->size};
    if (image->format == IMAGE_CUBIN) {
        entry->target = cubin_target(bytes);
        return true;
    }
    ptx_read_header(bytes, &header);
    entry->target = header.target;
    entry->ptx_isa = header.isa;
    return true;
}

static unsigned stated_toolkit(const struct image_entry *entry)
{
    struct span bytes = {entry->bytes, entry->size};
    struct ptx_header header;
    if (entry->packing != IMAGE_PLAIN)
        return 0;
    if (entry->target.code == IMAGE_CODE_SASS)
        return cubin_toolkit(bytes);
    return ptx_read_header(bytes, &header) ? header.toolkit : 0;
}

static bool has_ptx_for(const void *piece, unsigned capability)
{
    struct image image;
    struct image_entry entry;
    image_open(piece, IMAGE_TRUSTED, &image);
    for (size_t cursor = 0; image_next(&image, &cursor, &entry);)
        if (image_target_fit(entry.target, capability) == IMAGE_FROM_PTX)
            return true;
    return false;
}

/* Device linking leaves PTX behind in the pieces. The driver can link them anew if each of them has some. */
static void add_ptx_of_pieces(const void *const *pieces, struct image_summary *summary)
{
    struct image first;
    struct image_entry entry;
    image_open(pieces[0], IMAGE_TRUSTED, &first);
    for (size_t cursor = 0; image_next(&first, &cursor, &entry);) {
        bool in_all = entry.target.code == IMAGE_CODE_PTX;
        for (size_t i = 1; in_all && pieces[i]; i++)
            in_all = has_ptx_for(pieces[i], entry.target.arch);
        if (in_all)
            image_summary_add(summary, entry.target);
    }
}

void image_summarize(const struct image *image, struct image_summary *summary)
{
    struct image_entry entry;
    unsigned newest_isa = 0;
    *summary = (struct image_summary){0};
    for (size_t cursor = 0; image_next(image, &cursor, &entry);) {
        image_summary_add(summary, entry.target);
        if (!summary->toolkit)
            summary->toolkit = (uint16_t)stated_toolkit(&entry);
        if (entry.ptx_isa > newest_isa)
            newest_isa = entry.ptx_isa;
    }
    if (!summary->toolkit) {
        summary->toolkit = (uint16_t)ptx_first_toolkit(newest_isa);
        summary->toolkit_at_least = summary->toolkit != 0;
    }
    if (image->pieces)
        add_ptx_of_pieces(image->pieces, summary);
}

bool image_find_own_memory(const struct image *image, struct image_own_memory *found)
{
    struct image_entry entry;
    for (size_t cursor = 0; image_next(image, &cursor, &entry);)
        if (entry.target.code == IMAGE_CODE_SASS && entry.packing == IMAGE_PLAIN) {
            *found = cubin_own_memory((struct span){entry.bytes, entry.size});
            return true;
        }
    return false;
}

static int entry_parameters(const struct image_entry *entry, const char *kernel,
                            const struct image_unpacker *unpacker, struct image_parameter *parameters,
                            size_t most)
{
    struct span bytes = {entry->bytes, entry->size};
    if (entry->target.code == IMAGE_CODE_OTHER)
        return -1;
    if (entry->packing != IMAGE_PLAIN)
        bytes =
            (struct span){unpacker ? unpacker->unpack(unpacker->context, entry) : NULL, entry->plain_size};
    if (!bytes.bytes)
        return -1;
    return entry->target.code == IMAGE_CODE_SASS ? cubin_parameters(bytes, kernel, parameters, most)
                                                 : ptx_parameters(bytes, kernel, parameters, most);
}

int image_parameters(const struct image *image, unsigned capability, const char *kernel,
                     const struct image_unpacker *unpacker, struct image_parameter *parameters, size_t most)
{
    struct image_summary summary;
    struct image_entry entry;
    image_summarize(image, &summary);
    const struct image_target *best = image_best_target(&summary, capability);
    int count = -1;
    for (int round = 0; round < 2; round++)
        for (size_t cursor = 0; count < 0 && image_next(image, &cursor, &entry);)
            if ((best && target_equal(*best, entry.target)) == (round == 0))
                count = entry_parameters(&entry, kernel, unpacker, parameters, most);
    return count;
}
