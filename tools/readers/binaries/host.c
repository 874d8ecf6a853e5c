#include "tools/readers/binaries/host.h"

#include <sys/param.h>

#include "interpose/shared/image/fatbin.h"

#define LOADABLE_SECTION ".nv_fatbin"
#define PIECES_SECTION "__nv_relfatbin"

enum {
    WRAPPER_SIZE = 24,
    WRAPPER_VERSION = 4,
    WRAPPER_FATBIN = 8,
    LINKED_VERSION = 2,
    MOST_LINKED = 64
};

/* Code built with -rdc. Linking gives a fatbin without PTX, and leaves the pieces beside it: where each piece
 * has PTX, the driver can link them anew for a later GPU. */
struct device_link {
    struct image_summary ptx;
    uint64_t addresses[MOST_LINKED]; /* of the linked fatbins; 0 where only a relocation holds it */
    size_t count;
};

static struct section named(const struct sections *sections, const char *name)
{
    return sections_at(sections, sections_find(sections, name, ""));
}

/* The targets of `offered` that the PTX in `piece` can serve too, added to `common`. */
static void add_common(const struct image_summary *offered, const struct image_summary *piece,
                       struct image_summary *common)
{
    for (size_t i = 0; i < offered->target_count; i++)
        for (size_t j = 0; j < piece->target_count && offered->targets[i].code == IMAGE_CODE_PTX; j++)
            if (image_target_fit(piece->targets[j], offered->targets[i].arch) == IMAGE_FROM_PTX)
                image_summary_add(common, offered->targets[i]);
}

static bool read_link(struct collector *collector, const struct sections *sections, struct span pieces,
                      struct device_link *link)
{
    struct image image;
    for (bool first = true; collector_take_fatbin(collector, &pieces, &image); first = false) {
        struct image_summary piece, common = {0};
        image_summarize(&image, &piece);
        add_common(first ? &piece : &link->ptx, &piece, &common);
        add_common(&piece, first ? &piece : &link->ptx, &common);
        link->ptx = common;
    }
    struct span wrappers = named(sections, ".nvFatBinSegment").data;
    for (size_t at = 0; at < wrappers.size && link->count < MOST_LINKED; at += WRAPPER_SIZE)
        if (span_u32(wrappers, at + WRAPPER_VERSION) == LINKED_VERSION)
            link->addresses[link->count++] = span_u64(wrappers, at + WRAPPER_FATBIN);
    return !collector->binary->error;
}

static bool was_linked(const struct device_link *link, uint64_t address)
{
    for (size_t i = 0; i < link->count; i++)
        if (!link->addresses[i] || link->addresses[i] == address)
            return true;
    return false;
}

static bool add_loadable(struct collector *collector, struct section fatbins, const struct device_link *link)
{
    struct binary *binary = collector->binary;
    struct image image;
    for (struct span rest = fatbins.data; collector_take_fatbin(collector, &rest, &image);) {
        size_t index = binary->modules.count;
        if (!collector_add(collector, &image))
            return false;
        if (index == binary->modules.count ||
            !was_linked(link, fatbins.header.sh_addr + (uint64_t)(image.start - fatbins.data.bytes)))
            continue;
        for (size_t i = 0; i < link->ptx.target_count; i++)
            if (!collector_add_target(collector, &binary->modules.items[index], link->ptx.targets[i], 0))
                return false;
    }
    return !binary->error;
}

static const char EMBEDDED_START[] = FATBIN_MAGIC "\x01";

/* The data from the next such start on. Searching piece by piece keeps little of it in memory. */
static struct span next_embedded(struct collector *collector, struct span data)
{
    size_t length = strlen(EMBEDDED_START);
    for (; data.size; data = span_from(data, MAPPING_SWEEP_BYTES)) {
        struct span piece = {data.bytes, MIN(data.size, MAPPING_SWEEP_BYTES + length)},
                    after = span_after(piece, EMBEDDED_START);
        mapping_pass(&collector->sweep, piece.size - after.size);
        if (after.bytes)
            return span_from(data, piece.size - after.size - length);
    }
    return (struct span){0};
}

/* A program that loads its modules itself keeps them among its data. Bytes that merely begin like a fatbin
 * are skipped. */
static bool add_embedded(struct collector *collector, struct span data)
{
    while ((data = next_embedded(collector, data)).size) {
        struct image image;
        size_t size = strlen(EMBEDDED_START);
        if (fatbin_measure(data, &size) == IMAGE_OK) {
            image_open(data.bytes, size, &image);
            collector->binary->embedded = true;
            if (!collector_add(collector, &image))
                return false;
        }
        data = span_from(data, size);
        mapping_pass(&collector->sweep, size);
    }
    return true;
}

static bool search_data(struct collector *collector, const struct sections *sections)
{
    if (!sections->count)
        return add_embedded(collector, sections->file);
    size_t unread = sections->file.size; /* bounds the work when damaged sections overlap */
    for (size_t i = 1; i < sections->count; i++) {
        struct section section = sections_at(sections, i);
        if (section.header.sh_type != SHT_PROGBITS ||
            (section.header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC ||
            sections_named(sections, &section, LOADABLE_SECTION) ||
            sections_named(sections, &section, PIECES_SECTION))
            continue;
        if (section.data.size > unread)
            return collector_check(collector, IMAGE_DAMAGED, "the ELF file");
        unread -= section.data.size;
        if (!add_embedded(collector, section.data))
            return false;
    }
    return true;
}

bool host_read(struct collector *collector, const struct sections *sections)
{
    struct section loadable = named(sections, LOADABLE_SECTION);
    struct span pieces = named(sections, PIECES_SECTION).data;
    struct device_link link = {0};
    size_t before = collector->binary->modules.count;
    bool read = loadable.data.size ? read_link(collector, sections, pieces, &link) &&
                                         add_loadable(collector, loadable, &link)
                                   : collector_add_fatbins(collector, pieces);
    return read && (collector->binary->modules.count > before || search_data(collector, sections));
}
