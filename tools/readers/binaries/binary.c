#include "tools/readers/binaries/binary.h"

#include <ar.h>

#include "interpose/shared/image/fatbin.h"
#include "interpose/shared/image/ptx.h"
#include "tools/readers/binaries/archive.h"
#include "tools/readers/binaries/host.h"

static bool is_core(struct span start)
{
    return span_starts_with(start, ELFMAG) && span_u16(start, offsetof(Elf64_Ehdr, e_type)) == ET_CORE;
}

static bool is_object(struct span start)
{
    struct ptx_header header;
    if (span_starts_with(start, ELFMAG))
        return !is_core(start) && span_u8(start, EI_CLASS) != ELFCLASS32 &&
               span_u8(start, EI_DATA) != ELFDATA2MSB;
    return span_starts_with(start, FATBIN_MAGIC) || ptx_read_header(start, &header);
}

bool binary_is_known(struct span start)
{
    return span_starts_with(start, ARMAG) || is_object(start);
}

bool binary_is_notable(const struct binary *binary)
{
    return binary->error || binary->targets.count || binary->unlinked;
}

static bool read_image(struct collector *collector, struct span file, const char *what)
{
    struct image image;
    return collector_check(collector, image_open(file.bytes, file.size, &image), what) &&
           collector_add(collector, &image);
}

static bool read_object(struct collector *collector, struct span file)
{
    struct sections sections;
    size_t extent;
    if (span_starts_with(file, FATBIN_MAGIC))
        return collector_add_fatbins(collector, file);
    if (!span_starts_with(file, ELFMAG))
        return collector_check(collector, ptx_is_whole(file) ? IMAGE_OK : IMAGE_CUT, "the PTX text") &&
               read_image(collector, file, "the PTX text");
    if (span_u16(file, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA)
        return read_image(collector, file, "the cubin");
    return collector_check(collector, sections_open(file, &sections), "the ELF file") &&
           collector_check(collector, sections_extent(&sections, &extent) ? IMAGE_OK : IMAGE_CUT,
                           "the ELF file") &&
           host_read(collector, &sections);
}

/* An archive also holds its symbol index, and may hold any other file. */
static bool read_member(struct collector *collector, struct span member)
{
    mapping_pass(&collector->sweep, member.size);
    return !is_object(member) || read_object(collector, member);
}

static const char *why_unknown(struct span file)
{
    if (!file.size)
        return "it is empty";
    if (is_core(file))
        return "it is a core dump; `cufence report` reads those of a GPU";
    if (span_starts_with(file, ELFMAG))
        return "it is a 32-bit or big-endian ELF file";
    if (span_starts_with(file, "!<thin>\n"))
        return "it is a thin archive, which only names its members; inspect those";
    return "it is not a shared object, executable, object file, archive, fatbin, cubin, PTX file or wheel";
}

void binary_read(struct arena *arena, struct span file, bool mapped, struct binary *binary)
{
    struct collector collector = {
        .arena = arena, .binary = binary, .sweep.file = mapped ? file : (struct span){0}};
    *binary = (struct binary){.path = binary->path};
    if (!binary_is_known(file))
        binary->error = why_unknown(file);
    else if (!(is_object(file) ? read_object(&collector, file) : archive_read(&collector, file, read_member)))
        *binary = (struct binary){.path = binary->path, .error = binary->error};
}
