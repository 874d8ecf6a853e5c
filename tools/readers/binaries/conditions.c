#include "tools/readers/binaries/conditions.h"

#include <stdlib.h>

#include "interpose/shared/image/cubin.h"
#include "interpose/shared/image/sections.h"
#include "tools/readers/binaries/source_line.h"
#include "tools/readers/binaries/unpack.h"
#include "tools/text/text.h"

/* Code reads the address of a variable or a string from this constant bank. */
enum {
    ADDRESS_BANK = 4,
    BANK_WORDS = 1 << 13,
    LAST_KNOWN = 90,
    LONGEST_CONDITION = 300,
    MOST_CONDITIONS = 16
};

/* The moves and loads of a constant have its offset in bits 38 to 53, and its bank above that. */
static void mark_words_read(struct span code, bool read[BANK_WORDS])
{
    for (size_t at = 0; at < code.size; at += INSTRUCTION_SIZE) {
        uint64_t word = span_u64(code, at), operation = word & 0xfff;
        if ((operation == 0x624 || operation == 0xa02 || operation == 0xab9 || operation == 0xb82) &&
            word >> 54 == ADDRESS_BANK)
            read[(word >> 38 & 0xffff) / sizeof word] = true;
    }
}

/* nvcc names all strings alike, so a file's name and printf's formats are told by their text. */
static bool is_condition(const char *name, const char *text)
{
    static const char *const suffixes[] = {".cu", ".cuh", ".h", ".hpp", ".cpp", ".inl"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (text_ends_with(text, suffixes[i]))
            return false;
    return text_starts_with(name, "assertMessage") ||
           (text_starts_with(name, "$str") && *text && !strchr(text, '\n'));
}

static const char *condition_in(struct arena *arena, const struct sections *cubin, struct section symbols,
                                uint64_t index)
{
    struct span symbol = span_part(symbols.data, index * sizeof(Elf64_Sym), sizeof(Elf64_Sym)),
                data = sections_at(cubin, span_u16(symbol, offsetof(Elf64_Sym, st_shndx))).data,
                bytes = span_part(data, span_u64(symbol, offsetof(Elf64_Sym, st_value)),
                                  span_u64(symbol, offsetof(Elf64_Sym, st_size)));
    const char *name = span_string(sections_at(cubin, symbols.header.sh_link).data,
                                   span_u32(symbol, offsetof(Elf64_Sym, st_name)));
    if (!name || !bytes.size)
        return NULL;
    const char *text = arena_copy_n(arena, (const char *)bytes.bytes,
                                    bytes.size < LONGEST_CONDITION ? bytes.size : LONGEST_CONDITION);
    return is_condition(name, text) ? text : NULL;
}

static text_list conditions_in(struct arena *arena, const struct sections *cubin, const char *kernel)
{
    bool read[BANK_WORDS] = {0};
    text_list conditions = {0};
    size_t with_addends = sections_find(cubin, ".rela.nv.constant4", ""),
           size = with_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    struct section relocations =
        sections_at(cubin, with_addends ? with_addends : sections_find(cubin, ".rel.nv.constant4", ""));
    mark_words_read(sections_at(cubin, sections_find(cubin, ".text.", kernel)).data, read);
    for (size_t at = 0; at < relocations.data.size && conditions.count < MOST_CONDITIONS; at += size) {
        uint64_t word = span_u64(relocations.data, at + offsetof(Elf64_Rel, r_offset)) / sizeof word,
                 symbol = ELF64_R_SYM(span_u64(relocations.data, at + offsetof(Elf64_Rel, r_info)));
        if (word >= BANK_WORDS || !read[word])
            continue;
        read[word] = false;
        const char *condition =
            condition_in(arena, cubin, sections_at(cubin, relocations.header.sh_link), symbol);
        if (condition)
            *LIST_ADD(arena, &conditions) = condition;
    }
    return conditions;
}

text_list conditions_of_kernel(struct arena *arena, const void *data, size_t length, const char *kernel)
{
    struct image image;
    struct sections cubin;
    size_t size = 0;
    void *plain =
        image_open(data, length, &image) == IMAGE_OK ? unpack_cubin_with(&image, kernel, &size) : NULL;
    text_list conditions = {0};
    if (plain && sections_open((struct span){plain, size}, &cubin) == IMAGE_OK &&
        cubin_target(cubin.file).arch <= LAST_KNOWN)
        conditions = conditions_in(arena, &cubin, kernel);
    free(plain);
    return conditions;
}
