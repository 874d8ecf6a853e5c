#include "interpose/shared/image/fatbin.h"

/* Byte offsets of fields. */
enum {
    CONTAINER_HEADER_SIZE = 6,
    CONTAINER_BODY_SIZE = 8,
    CONTAINER_END = 16,

    ENTRY_KIND = 0,
    ENTRY_HEADER_SIZE = 4,
    ENTRY_PADDED_SIZE = 8,
    ENTRY_PACKED_SIZE = 16,
    ENTRY_MINOR = 24,
    ENTRY_MAJOR = 26,
    ENTRY_ARCH = 28,
    ENTRY_FLAGS = 40,
    ENTRY_SHORTEST_END = 48,
    ENTRY_PLAIN_SIZE = 56
};

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,

    FLAG_OLD_PACKING = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_OTHER_PACKING = 0x4000,
    FLAG_ZSTD = 0x8000,
    FLAG_OBFUSCATED = 0x10000,
    FLAG_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000
};

static enum image_packing packing(uint64_t flags)
{
    if (flags & (FLAG_OLD_PACKING | FLAG_OTHER_PACKING | FLAG_OBFUSCATED))
        return IMAGE_UNKNOWN_PACKING;
    return flags & FLAG_ZSTD ? IMAGE_ZSTD : flags & FLAG_LZ4 ? IMAGE_LZ4 : IMAGE_PLAIN;
}

static struct image_target target(struct span header)
{
    uint64_t flags = span_u64(header, ENTRY_FLAGS);
    uint16_t kind = span_u16(header, ENTRY_KIND);
    struct image_target target = {.arch = span_u16(header, ENTRY_ARCH)};
    target.suffix = flags & FLAG_SPECIFIC ? 'a' : flags & FLAG_FAMILY ? 'f' : 0;
    target.code = kind == KIND_CUBIN ? IMAGE_CODE_SASS : kind == KIND_PTX ? IMAGE_CODE_PTX : IMAGE_CODE_OTHER;
    return target;
}

bool fatbin_next(struct span fatbin, size_t *cursor, struct image_entry *entry)
{
    if (!*cursor)
        *cursor = span_u16(fatbin, CONTAINER_HEADER_SIZE);
    struct span rest = span_from(fatbin, *cursor);
    struct span header = span_part(rest, 0, span_u32(rest, ENTRY_HEADER_SIZE));
    struct span padded = span_part(rest, header.size, span_u64(header, ENTRY_PADDED_SIZE));
    if (header.size < ENTRY_SHORTEST_END || !padded.bytes)
        return false;
    *entry = (struct image_entry){target(header), packing(span_u64(header, ENTRY_FLAGS)), padded.bytes,
                                  .size = padded.size, .plain_size = padded.size};
    if (entry->packing != IMAGE_PLAIN) {
        entry->size = span_u32(header, ENTRY_PACKED_SIZE);
        entry->plain_size = span_u64(header, ENTRY_PLAIN_SIZE);
    }
    if (entry->size > padded.size)
        return false;
    if (entry->target.code == IMAGE_CODE_PTX)
        entry->ptx_isa = span_u8(header, ENTRY_MAJOR) * 10U + span_u8(header, ENTRY_MINOR);
    *cursor += header.size + padded.size;
    return true;
}

enum image_status fatbin_measure(struct span bytes, size_t *size)
{
    if (bytes.size < CONTAINER_END)
        return IMAGE_CUT;
    size_t header_size = span_u16(bytes, CONTAINER_HEADER_SIZE), cursor = 0;
    uint64_t body_size = span_u64(bytes, CONTAINER_BODY_SIZE);
    if (header_size < CONTAINER_END)
        return IMAGE_DAMAGED;
    if (!span_holds(bytes, header_size, body_size))
        return IMAGE_CUT;
    *size = header_size + body_size;
    struct image_entry entry;
    while (fatbin_next(span_part(bytes, 0, *size), &cursor, &entry))
        continue;
    return cursor == *size ? IMAGE_OK : IMAGE_DAMAGED;
}
