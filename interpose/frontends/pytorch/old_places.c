#include "interpose/frontends/pytorch/old_places.h"

#include <fnmatch.h>

#include "interpose/base/arch/calls.h"
#include "interpose/stacks/suppressions.h"

/* The stub through which the library calls the import in this word; 0 if it has none. */
static uintptr_t stub_for(const struct elf_file *file, uintptr_t word)
{
    size_t separate = sections_find(&file->sections, ".plt.sec", "");
    Elf64_Shdr stubs =
        sections_at(&file->sections, separate ? separate : sections_find(&file->sections, ".plt", "")).header;
    uintptr_t start = file->base + stubs.sh_addr;
    for (size_t at = 0; at + sizeof(uint64_t) < stubs.sh_size; at++)
        if (arch_refers_to(start + at, ARCH_JUMP_THROUGH_WORD, word))
            return start + at - at % ARCH_STUB_SIZE;
    return 0;
}

/* Moves *at just past the function's next call of `target`, whether direct or through a word. */
static bool next_call(struct elf_symbol function, uintptr_t target, uintptr_t word, uintptr_t *at)
{
    for (; *at + sizeof(uint64_t) < function.address + function.size; ++*at) {
        size_t length =
            arch_refers_to(*at, ARCH_CALL, target) + arch_refers_to(*at, ARCH_CALL_THROUGH_WORD, word);
        if (length) {
            *at += length;
            return true;
        }
    }
    return false;
}

/* Each method that allocates calls mallocAsync, which calls the runtime. A frame's offset is that of the last
 * byte of its call. */
void old_places_find(const struct elf_file *file, const char *file_name)
{
    struct elf_symbol inner = {0};
    void **word;
    for (size_t i = 0; i < elf_file_symbol_count(file); i++)
        if (fnmatch("*11mallocAsyncE*CUstream_st", elf_file_symbol(file, i).name, 0) == 0)
            inner = elf_file_symbol(file, i);
    if (!inner.address || !elf_file_imports(file, "cudaMallocAsync", &word, 1))
        return;
    uintptr_t stub = stub_for(file, (uintptr_t)word);
    for (size_t i = 0; i < elf_file_symbol_count(file); i++) {
        struct elf_symbol method = elf_file_symbol(file, i);
        uintptr_t outer_return = method.address;
        if (!outer_return || fnmatch("_ZN*24CudaMallocAsyncAllocator*alloc*", method.name, 0) != 0 ||
            !next_call(method, inner.address, 0, &outer_return))
            continue;
        for (uintptr_t inner_return = inner.address; next_call(inner, stub, (uintptr_t)word, &inner_return);)
            suppressions_add_old_frames((struct old_frames){
                file_name, {inner_return - 1 - file->base, outer_return - 1 - file->base}});
    }
}
