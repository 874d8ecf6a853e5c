#include "interpose/shared/image/sections.h"

enum image_status sections_open(struct span file, struct sections *sections)
{
    *sections = (struct sections){.file = file};
    const Elf64_Ehdr *header = &sections->header;
    if (!span_starts_with(file, ELFMAG))
        return IMAGE_FOREIGN;
    if (file.size < sizeof *header)
        return IMAGE_CUT;
    memcpy(&sections->header, file.bytes, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return IMAGE_FOREIGN;
    if (!header->e_shoff)
        return IMAGE_OK;
    if (header->e_shentsize != sizeof(Elf64_Shdr))
        return IMAGE_DAMAGED;

    /* Numbers too big for the file's header stand in section 0. */
    struct span first = span_part(file, header->e_shoff, sizeof(Elf64_Shdr));
    uint64_t count = header->e_shnum ? header->e_shnum : span_u64(first, offsetof(Elf64_Shdr, sh_size));
    uint32_t names = header->e_shstrndx == SHN_XINDEX ? span_u32(first, offsetof(Elf64_Shdr, sh_link))
                                                      : header->e_shstrndx;
    if (count > UINT32_MAX)
        return IMAGE_DAMAGED;
    sections->table = span_part(file, header->e_shoff, count * sizeof(Elf64_Shdr));
    if (!first.bytes || !sections->table.bytes)
        return IMAGE_CUT;
    sections->count = count;
    sections->names = sections_at(sections, names).data;
    return IMAGE_OK;
}

/* In relocatable cubins, uninitialised global, local and shared memory have section types of their own. */
static bool takes_room(const struct sections *sections, const Elf64_Shdr *header)
{
    uint32_t own = header->sh_type - SHT_LOPROC;
    if (sections->header.e_machine == EM_CUDA && (own == 0x7 || own == 0x9 || own == 0xa || own == 0x15))
        return false;
    return header->sh_type != SHT_NULL && header->sh_type != SHT_NOBITS;
}

struct section sections_at(const struct sections *sections, uint64_t index)
{
    struct section section = {0};
    if (index >= sections->count)
        return section;
    memcpy(&section.header, sections->table.bytes + index * sizeof section.header, sizeof section.header);
    if (takes_room(sections, &section.header))
        section.data = span_part(sections->file, section.header.sh_offset, section.header.sh_size);
    return section;
}

bool sections_named(const struct sections *sections, const struct section *section, const char *name)
{
    return span_string_is(sections->names, section->header.sh_name, name, "");
}

size_t sections_find(const struct sections *sections, const char *prefix, const char *rest)
{
    for (size_t i = 1; i < sections->count; i++)
        if (span_string_is(sections->names, span_u32(sections->table, i * sizeof(Elf64_Shdr)), prefix, rest))
            return i;
    return 0;
}

static bool extend(struct span file, uint64_t offset, uint64_t size, size_t *extent)
{
    if (!size)
        return true;
    if (!span_holds(file, offset, size))
        return false;
    if (offset + size > *extent)
        *extent = offset + size;
    return true;
}

bool sections_extent(const struct sections *sections, size_t *extent)
{
    const Elf64_Ehdr *header = &sections->header;
    *extent = sizeof *header;
    bool whole =
        extend(sections->file, header->e_shoff, sections->table.size, extent) &&
        extend(sections->file, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize, extent);
    for (size_t i = 1; whole && i < sections->count; i++) {
        Elf64_Shdr section = sections_at(sections, i).header;
        if (takes_room(sections, &section))
            whole = extend(sections->file, section.sh_offset, section.sh_size, extent);
    }
    return whole;
}
