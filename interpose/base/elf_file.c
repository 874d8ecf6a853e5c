#include "interpose/base/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct span map(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct span){0};
    void *bytes = fstat(descriptor, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    return bytes == MAP_FAILED ? (struct span){0} : (struct span){bytes, (size_t)status.st_size};
}

bool elf_file_open(const struct loaded_object *object, struct elf_file *file)
{
    *file = (struct elf_file){.base = object->base};
    if (sections_open(map(object->path), &file->sections) != IMAGE_OK) {
        elf_file_close(file);
        return false;
    }
    file->symbols = sections_at(&file->sections, sections_find(&file->sections, ".symtab", ""));
    return true;
}

void elf_file_close(struct elf_file *file)
{
    if (file->sections.file.bytes)
        munmap((void *)file->sections.file.bytes, file->sections.file.size);
}

static struct elf_symbol symbol_in(const struct elf_file *file, const struct section *table, size_t index)
{
    Elf64_Sym symbol = {0};
    struct span entry = span_part(table->data, index * sizeof symbol, sizeof symbol);
    if (entry.bytes)
        memcpy(&symbol, entry.bytes, sizeof symbol);
    const char *name = span_string(sections_at(&file->sections, table->header.sh_link).data, symbol.st_name);
    return (struct elf_symbol){
        name ? name : "", symbol.st_shndx == SHN_UNDEF ? 0 : file->base + symbol.st_value, symbol.st_size};
}

size_t elf_file_symbol_count(const struct elf_file *file)
{
    return file->symbols.data.size / sizeof(Elf64_Sym);
}

struct elf_symbol elf_file_symbol(const struct elf_file *file, size_t index)
{
    return symbol_in(file, &file->symbols, index);
}

struct elf_symbol elf_file_find(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < elf_file_symbol_count(file); i++)
        if (strcmp(elf_file_symbol(file, i).name, name) == 0)
            return elf_file_symbol(file, i);
    return (struct elf_symbol){.name = ""};
}

size_t elf_file_imports(const struct elf_file *file, const char *name, void ***words, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < file->sections.count; i++) {
        struct section relocations = sections_at(&file->sections, i),
                       table = sections_at(&file->sections, relocations.header.sh_link);
        Elf64_Rela relocation;
        for (size_t at = 0;
             relocations.header.sh_type == SHT_RELA && span_holds(relocations.data, at, sizeof relocation);
             at += sizeof relocation) {
            memcpy(&relocation, relocations.data.bytes + at, sizeof relocation);
            if (strcmp(symbol_in(file, &table, ELF64_R_SYM(relocation.r_info)).name, name) == 0 &&
                count++ < most)
                words[count - 1] = (void **)(file->base + relocation.r_offset);
        }
    }
    return count;
}
