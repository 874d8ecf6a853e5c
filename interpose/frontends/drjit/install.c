#include "interpose/frontends/drjit/install.h"

#include "interpose/base/arch/calls.h"
#include "interpose/base/detours.h"
#include "interpose/base/elf_file.h"
#include "interpose/frontends/drjit/pool.h"
#include "interpose/frontends/drjit/rounding.h"
#include "interpose/stacks/suppressions.h"

enum {
    /* A further operation might use its blocks' rounding in a way that rounding.h does not know. */
    KNOWN_TABLE_WORDS = 29
};

enum symbol {
    ALLOCATE,
    RELEASE,
    FREE,
    STREAM,
    COMPRESS,
    COPY,
    OPERATIONS,
    GROW_WORD,
    SHRINK_WORD,
    COPY_WORD,
    SYMBOLS
};

static const char *const names[SYMBOLS] = {
    [ALLOCATE] = "_Z11jitc_malloc10JitBackendmb",
    [RELEASE] = "_Z19jitc_malloc_releasemPv",
    [FREE] = "_Z9jitc_freePv",
    [STREAM] = "_Z15jit_cuda_streamv",
    [COMPRESS] = "_ZN15CUDAThreadState8compressEPKhjPj",
    [COPY] = "_ZN15CUDAThreadState12memcpy_asyncEPvPKvm",
    [OPERATIONS] = "_ZTV15CUDAThreadState",
    [GROW_WORD] = "cuMemAllocAsync",
    [SHRINK_WORD] = "cuMemFreeAsync",
    [COPY_WORD] = "cuMemcpyAsync",
};

struct drjit_native drjit_native;

static uintptr_t found[SYMBOLS];
static size_t sizes[SYMBOLS];

/* A caller of a part or a clone, such as NAME.part.0, would pass our detour by. NAME.cold has no callers. */
static bool is_clone(const char *suffix)
{
    return *suffix == '.' && strcmp(suffix, ".cold") != 0;
}

static bool find_symbols(const struct elf_file *file)
{
    size_t count = 0;
    memset(found, 0, sizeof found);
    for (size_t i = 0; i < elf_file_symbol_count(file); i++) {
        struct elf_symbol symbol = elf_file_symbol(file, i);
        for (enum symbol known = 0; known < SYMBOLS; known++) {
            size_t length = strlen(names[known]);
            if (strncmp(symbol.name, names[known], length) != 0 || !symbol.address)
                continue;
            if (known <= RELEASE && is_clone(symbol.name + length))
                return false;
            if (symbol.name[length])
                continue;
            count += !found[known];
            found[known] = symbol.address;
            sizes[known] = symbol.size;
        }
    }
    return count == SYMBOLS && sizes[OPERATIONS] == KNOWN_TABLE_WORDS * sizeof(void *);
}

/* NULL too if the file is no longer the one that was loaded. */
static void **word_of_compress(void)
{
    uintptr_t table[KNOWN_TABLE_WORDS];
    bool readable = loader_peek(table, found[OPERATIONS], sizeof table);
    for (size_t i = 0; readable && i < KNOWN_TABLE_WORDS; i++)
        if (table[i] == found[COMPRESS])
            return (void **)found[OPERATIONS] + i;
    return NULL;
}

/* A `native:` suppression line from a run that kept the pool has jitc_malloc's call of the driver in its
 * hash.
 */
static void keep_old_places(const struct loaded_object *library)
{
    for (uintptr_t at = found[ALLOCATE]; at + sizeof(uint64_t) < found[ALLOCATE] + sizes[ALLOCATE]; at++) {
        size_t length = arch_refers_to(at, ARCH_CALL_THROUGH_WORD, found[GROW_WORD]);
        if (length)
            suppressions_add_old_frames(
                (struct old_frames){basename(library->path), {at + length - 1 - library->base}});
    }
}

static const char *change_code(const struct loaded_object *library) EXCLUDES(main_lock)
{
    struct elf_file file;
    if (!elf_file_open(library, &file))
        return "its library could not be read";
    void **compress = find_symbols(&file) ? word_of_compress() : NULL;
    elf_file_close(&file);
    if (!compress || !detours_fit(found[ALLOCATE]) || !detours_fit(found[RELEASE]))
        return "cufence knows only the wheels of 1.4 and 1.5";
    keep_old_places(library);
    drjit_native = (struct drjit_native){.free = (void *)found[FREE],
                                         .stream = (void *)found[STREAM],
                                         .compress = (void *)found[COMPRESS],
                                         .copy = (void *)found[COPY]};
    struct detour detours[] = {{found[ALLOCATE], pool_allocate, &drjit_native.allocate},
                               {found[RELEASE], pool_release, &drjit_native.release}};
    /* The first change does nothing without the second. */
    return loader_patch(&(struct loader_patch){compress, rounding_compress}, 1) &&
                   detours_make(detours, sizeof detours / sizeof *detours)
               ? NULL
               : "this system forbids changes to code";
}

/* `next` is the function pointer that keeps what the word held. */
static void stand_in(enum symbol symbol, void *function, void *next)
{
    void **word = (void **)found[symbol];
    if (*word != function)
        memcpy(next, word, sizeof *word);
    *word = function;
}

/* After a shutdown Dr.Jit looks the driver's functions up again, but its code stays as we left it. */
const char *install_in_drjit(const struct loaded_object *library)
{
    static uintptr_t changed;
    const char *problem = !changed                                                   ? change_code(library)
                          : changed != library->base || detours_fit(found[ALLOCATE]) ? "it was loaded twice"
                                                                                     : NULL;
    if (problem)
        return problem;
    changed = library->base;
    stand_in(GROW_WORD, pool_grow, &drjit_native.cuMemAllocAsync);
    stand_in(SHRINK_WORD, pool_shrink, &drjit_native.cuMemFreeAsync);
    stand_in(COPY_WORD, rounding_copy, &drjit_native.cuMemcpyAsync);
    return NULL;
}
