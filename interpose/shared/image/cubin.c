#include "interpose/shared/image/cubin.h"

#include "interpose/shared/image/sections.h"
#include "interpose/shared/image/target.h"

enum {
    /* From this ABI on (CUDA 12.8 for Blackwell, CUDA 13 for all) the flags are laid out anew, and the
     * toolkit is in a note instead of e_version. */
    NOTED_ABI = 8,
    OLD_FLAG_SPECIFIC = 0x800,
    NOTED_FLAG_SPECIFIC = 0x8,

    FORMAT_SIZED = 4,
    INFO_PARAMETER = 0x17,
    INFO_WIDE_PARAMETER = 0x45, /* in kernels with more than 4 KiB of parameters */
    COMPAT_SPECIFIC = 0x9
};

struct attribute {
    uint8_t name;
    struct span value;
};

/* Consumes one record of .nv.info or .nv.compat: format, name, and 16 bits that are the value or its size. */
static bool take_attribute(struct span *rest, struct attribute *attribute)
{
    bool sized = span_u8(*rest, 0) == FORMAT_SIZED;
    size_t size = sized ? span_u16(*rest, 2) : 0;
    *attribute =
        (struct attribute){span_u8(*rest, 1), sized ? span_part(*rest, 4, size) : span_part(*rest, 2, 2)};
    *rest = span_from(*rest, 4 + size);
    return attribute->value.bytes != NULL;
}

static struct span section_data(const struct sections *sections, const char *name)
{
    return sections_at(sections, sections_find(sections, name, "")).data;
}

enum image_status cubin_measure(struct span bytes, size_t *size)
{
    struct sections sections;
    enum image_status status = sections_open(bytes, &sections);
    if (status != IMAGE_OK)
        return status;
    if (sections.header.e_machine != EM_CUDA || sections.header.e_type == ET_CORE)
        return IMAGE_FOREIGN;
    return sections_extent(&sections, size) ? IMAGE_OK : IMAGE_CUT;
}

static char noted_suffix(const struct sections *sections)
{
    struct attribute attribute;
    if (sections->header.e_flags & NOTED_FLAG_SPECIFIC)
        return 'a';
    for (struct span rest = section_data(sections, ".nv.compat"); take_attribute(&rest, &attribute);)
        if (attribute.name == COMPAT_SPECIFIC && span_u8(attribute.value, 0))
            return 'a';
    /* Only the assembler's recorded command line tells a family target from a plain one. */
    return target_parse(span_after(section_data(sections, ".note.nv.tkinfo"), "-arch sm_"), IMAGE_CODE_SASS)
        .suffix;
}

struct image_target cubin_target(struct span cubin)
{
    struct sections sections;
    sections_open(cubin, &sections);
    uint32_t flags = sections.header.e_flags;
    if (sections.header.e_ident[EI_ABIVERSION] < NOTED_ABI)
        return (struct image_target){flags & 0xff, flags & OLD_FLAG_SPECIFIC ? 'a' : 0, IMAGE_CODE_SASS};
    return (struct image_target){flags >> 8 & 0xff, noted_suffix(&sections), IMAGE_CODE_SASS};
}

unsigned cubin_toolkit(struct span cubin)
{
    struct sections sections;
    if (sections_open(cubin, &sections) != IMAGE_OK)
        return 0;
    uint32_t version = sections.header.e_version;
    if (sections.header.e_ident[EI_ABIVERSION] < NOTED_ABI && version > EV_CURRENT && version < 1000)
        return version;
    return target_parse_version(span_after(section_data(&sections, ".note.nv.tkinfo"), ", release "));
}

bool cubin_has_code(struct span cubin)
{
    struct sections sections;
    sections_open(cubin, &sections);
    for (size_t i = 1; i < sections.count; i++)
        if (sections_at(&sections, i).header.sh_flags & SHF_EXECINSTR)
            return true;
    return false;
}

int cubin_parameters(struct span cubin, const char *kernel, struct image_parameter *parameters, size_t most)
{
    struct sections sections;
    struct attribute attribute;
    size_t index =
        sections_open(cubin, &sections) == IMAGE_OK ? sections_find(&sections, ".nv.info.", kernel) : 0;
    struct span rest = sections_at(&sections, index).data;
    if (!index || !rest.bytes)
        return -1;
    size_t count = 0, found = 0;
    while (take_attribute(&rest, &attribute)) {
        if (attribute.name != INFO_PARAMETER && attribute.name != INFO_WIDE_PARAMETER)
            continue;
        size_t position = span_u16(attribute.value, 4);
        uint32_t packed = span_u32(attribute.value, 8);
        /* They come last first. Clearing what each one skips leaves nothing unset in a damaged cubin. */
        for (; count <= position; count++)
            if (count < most)
                parameters[count] = (struct image_parameter){0};
        if (position < most)
            parameters[position] =
                (struct image_parameter){span_u16(attribute.value, 6),
                                         attribute.name == INFO_PARAMETER ? packed >> 18 : packed & 0xffff};
        found++;
    }
    return found == count ? (int)count : -1;
}

/* The compiler's own strings and tables have names that start with "$" or "__". */
struct image_own_memory cubin_own_memory(struct span cubin)
{
    struct image_own_memory found = {0};
    struct sections sections;
    Elf64_Sym symbol;
    sections_open(cubin, &sections);
    struct span symbols = section_data(&sections, ".symtab"), names = section_data(&sections, ".strtab");
    size_t zeroed = sections_find(&sections, ".nv.global", ""),
           initialised = sections_find(&sections, ".nv.global", ".init");
    for (size_t at = 0; span_holds(symbols, at, sizeof symbol); at += sizeof symbol) {
        memcpy(&symbol, symbols.bytes + at, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF) {
            found.calls_malloc |= span_string_is(names, symbol.st_name, "malloc", "");
        } else if ((symbol.st_shndx == zeroed || symbol.st_shndx == initialised) &&
                   ELF64_ST_TYPE(symbol.st_info) != STT_SECTION && symbol.st_size > sizeof(uint64_t)) {
            struct span name = span_from(names, symbol.st_name);
            found.arrays += !span_starts_with(name, "$") && !span_starts_with(name, "__");
        }
    }
    return found;
}
