/* The file of a loaded object, for what the loader does not tell: its local symbols, and where it keeps the
 * addresses of the functions that it imports. All addresses are those in this process. */
#pragma once

#include "interpose/base/loader.h"
#include "interpose/shared/image/sections.h"

struct elf_file {
    struct sections sections;
    struct section symbols; /* empty if the file is stripped */
    uintptr_t base;
};

struct elf_symbol {
    const char *name;  /* valid until the file is closed; "" if there is no such symbol */
    uintptr_t address; /* 0 unless the object defines it */
    size_t size;
};

bool elf_file_open(const struct loaded_object *object, struct elf_file *file);
void elf_file_close(struct elf_file *file);

size_t elf_file_symbol_count(const struct elf_file *file);
struct elf_symbol elf_file_symbol(const struct elf_file *file, size_t index);
struct elf_symbol elf_file_find(const struct elf_file *file, const char *name);
/* Finds up to `most` words that the loader fills with the address of this import, and returns how many there
 * are. */
size_t elf_file_imports(const struct elf_file *file, const char *name, void ***words, size_t most);
