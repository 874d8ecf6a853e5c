#include "tools/readers/binaries/source_line.h"

#include <stdlib.h>

#include "interpose/shared/image/target.h"
#include "tools/readers/binaries/line_table.h"
#include "tools/readers/binaries/unpack.h"

enum {
    FIRST_WITH_TMA = 90
};

/* By their low nine bits, as nvdisasm lists them for sm_90: tensor loads, stores and reductions. */
static bool has_tma_instruction(struct span code)
{
    for (size_t at = 0; at < code.size; at += INSTRUCTION_SIZE)
        if ((span_u16(code, at) & 0x1ff) - 0x1b4U <= 2)
            return true;
    return false;
}

static bool find_in_entry(struct arena *arena, const struct image_entry *entry, const char *kernel,
                          uint64_t offset, struct source_line *found)
{
    void *plain = unpack_entry(entry);
    struct sections cubin;
    sections_open((struct span){plain, entry->plain_size}, &cubin);
    size_t index = sections_find(&cubin, ".text.", kernel);
    if (index) {
        struct span code = sections_at(&cubin, index).data;
        found->code_size = code.size;
        found->uses_tma = entry->target.arch >= FIRST_WITH_TMA && has_tma_instruction(code);
        for (size_t i = 0; i < sizeof found->instruction; i++)
            found->instruction[i] = span_u8(code, offset + i);
        line_table_find(arena, &cubin, index, offset, found);
    }
    free(plain);
    return index != 0;
}

bool source_line_find(struct arena *arena, const void *data, size_t length, unsigned capability,
                      const char *kernel, uint64_t offset, struct source_line *found)
{
    struct image image;
    struct image_summary summary;
    struct image_entry entry;
    *found = (struct source_line){0};
    if (image_open(data, length, &image) != IMAGE_OK)
        return false;
    image_summarize(&image, &summary);
    const struct image_target *best =
        image.format == IMAGE_CUBIN ? summary.targets : image_best_target(&summary, capability);
    if (!best || best->code != IMAGE_CODE_SASS)
        return false;
    for (size_t cursor = 0; image_next(&image, &cursor, &entry);)
        if (target_equal(entry.target, *best) && find_in_entry(arena, &entry, kernel, offset, found))
            return true;
    return false;
}

unsigned source_line_toolkit(const void *data, size_t length)
{
    struct image image;
    return image_open(data, length, &image) == IMAGE_OK ? unpack_toolkit(&image) : 0;
}
