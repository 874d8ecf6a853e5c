#include "tools/readers/binaries/archive.h"

#include <ar.h>
#include <libelf.h>
#include <limits.h>
#include <stdlib.h>

/* The format has no end mark, so only the symbol index tells of an archive cut between two members. */
static bool lacks_indexed_member(Elf *archive, size_t size)
{
    size_t count = 0;
    const Elf_Arsym *symbols = elf_getarsym(archive, &count);
    for (size_t i = 0; symbols && i < count; i++)
        if (symbols[i].as_off >= size)
            return true;
    return false;
}

/* libelf silently shortens a member that is cut, so the size is taken from the header at `offset`. */
static struct span whole_member(struct span file, uint64_t offset)
{
    struct ar_hdr header;
    if (!span_holds(file, offset, sizeof header))
        return (struct span){0};
    memcpy(&header, file.bytes + offset, sizeof header);
    header.ar_fmag[0] = 0; /* ends ar_size */
    return span_part(file, offset + sizeof header, strtoull(header.ar_size, NULL, 10));
}

/* BSD's ar puts a long name before the member's bytes, which libelf does not know. */
static const char *take_name(struct arena *arena, const Elf_Arhdr *header, struct span *bytes)
{
    size_t length =
        strncmp(header->ar_rawname, "#1/", 3) == 0 ? strtoul(header->ar_rawname + 3, NULL, 10) : 0;
    struct span name = span_part(*bytes, 0, length);
    *bytes = span_from(*bytes, length);
    const char *text = name.size ? (const char *)name.bytes : header->ar_name;
    return arena_copy_n(arena, text, strnlen(text, name.size ? name.size : NAME_MAX));
}

bool archive_read(struct collector *collector, struct span file,
                  bool (*read_member)(struct collector *collector, struct span member))
{
    elf_version(EV_CURRENT);
    Elf *archive = elf_memory((char *)file.bytes, file.size);
    bool read = true;
    for (uint64_t offset = SARMAG; read && offset < file.size;) {
        struct span bytes = whole_member(file, offset);
        Elf *member = bytes.bytes ? elf_begin(-1, ELF_C_READ_MMAP, archive) : NULL;
        if (!member) {
            read = collector_check(collector, bytes.bytes ? IMAGE_DAMAGED : IMAGE_CUT, "the archive");
            break;
        }
        offset += sizeof(struct ar_hdr) + bytes.size + bytes.size % 2;
        collector->member = take_name(collector->arena, elf_getarhdr(member), &bytes);
        read = read_member(collector, bytes);
        collector->member = NULL;
        elf_next(member);
        elf_end(member);
    }
    if (read && lacks_indexed_member(archive, file.size))
        read = collector_check(collector, IMAGE_CUT, "the archive");
    elf_end(archive);
    return read;
}
