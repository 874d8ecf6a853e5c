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

/* libelf shortens a member that is cut, so the size is taken from the header. Its ar_fmag ends the number. */
static uint64_t stated_size(struct span file, Elf *member)
{
    return strtoull(((const struct ar_hdr *)(file.bytes + elf_getaroff(member)))->ar_size, NULL, 10);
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
    Elf *archive = elf_memory((char *)file.bytes, file.size), *member;
    uint64_t next = SARMAG;
    bool read = true;
    while (read && next < file.size && archive && (member = elf_begin(-1, ELF_C_READ_MMAP, archive))) {
        uint64_t start = (uint64_t)elf_getbase(member), size = stated_size(file, member);
        struct span bytes = span_part(file, start, size);
        collector->member = take_name(collector->arena, elf_getarhdr(member), &bytes);
        read = read_member(collector, bytes);
        next = start + size + (start + size < file.size && size % 2);
        elf_next(member);
        elf_end(member);
    }
    bool cut = next != file.size ? !span_holds(file, next, sizeof(struct ar_hdr))
                                 : lacks_indexed_member(archive, file.size);
    elf_end(archive);
    collector->member = NULL;
    return read && collector_check(collector,
                                   cut                 ? IMAGE_CUT
                                   : next == file.size ? IMAGE_OK
                                                       : IMAGE_DAMAGED,
                                   "the archive");
}
