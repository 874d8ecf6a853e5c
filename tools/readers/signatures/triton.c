#include "tools/readers/signatures/triton.h"

#include <dirent.h>
#include <stdlib.h>

#include "tools/model/dtype.h"
#include "tools/readers/mapping.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

enum {
    LARGEST_IR = 8 << 20,
    MOST_PARAMETERS = 256
};

static const char VALUE_LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.";
static const char POINTER[] = ": !tt.ptr<";

static const char *value_at(struct arena *arena, const char *percent)
{
    return arena_copy_n(arena, percent, 1 + strspn(percent + 1, VALUE_LETTERS));
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* Follows the pointer through the body. An operation that is not known here may do anything. */
static enum signature_use use_of(const char *body, const char *pointer)
{
    static const char *const moves[] = {"tt.addptr ",  "tt.splat ",       "tt.broadcast ",
                                        "tt.bitcast ", "tt.expand_dims ", NULL};
    struct index derived = {0};
    bool reads = false, writes = false;
    index_put(&derived, value_at(&derived.arena, pointer), &derived);
    for (char *rest = arena_copy(&derived.arena, body), *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " ");
        const char *equals = *line == '%' ? strstr(line, " = ") : NULL,
                   *operation = equals ? equals + 3 : line;
        bool uses = false;
        for (const char *at = operation; !uses && (at = strchr(at, '%')); at++)
            uses = index_get(&derived, value_at(&derived.arena, at));
        if (uses && equals && starts_with_any(operation, moves)) {
            index_put(&derived, value_at(&derived.arena, line), &derived);
        } else if (uses) {
            reads |= !text_starts_with(operation, "tt.store ");
            writes |= !text_starts_with(operation, "tt.load ");
        }
    }
    index_release(&derived);
    return !writes ? SIGNATURE_ONLY_READS : !reads ? SIGNATURE_ONLY_WRITES : SIGNATURE_ANY_USE;
}

/* A parameter is written: %flags: !tt.ptr<i8> {attributes} loc("flags"(#loc)) */
static struct signature_pointer read_pointer(struct arena *arena, const char *parameter, const char *type)
{
    const char *named = strstr(parameter, "loc(\"");
    size_t length = named ? strspn(named += strlen("loc(\""), VALUE_LETTERS) : 0;
    return (struct signature_pointer){.dtype = dtype_from_triton(type, strcspn(type, ",>")),
                                      .name = length && text_starts_with(named + length, "\"(")
                                                  ? arena_copy_n(arena, named, length)
                                                  : NULL};
}

const char *triton_signature(struct arena *arena, const char *ir)
{
    const char *at = strstr(ir, "tt.func public @"), *body = at ? strchr(at, '\n') : NULL, *text = NULL;
    for (uint32_t argument = 0; body && argument < MOST_PARAMETERS && (at = memchr(at, '%', body - at));
         argument++, at++) {
        const char *parameter = arena_copy_n(arena, at, 1 + strcspn(at + 1, "%\n")),
                   *type = parameter + strlen(value_at(arena, at));
        if (!text_starts_with(type, POINTER))
            continue;
        struct signature_pointer pointer = read_pointer(arena, parameter, type + strlen(POINTER));
        pointer.argument = argument;
        pointer.use = use_of(body, at);
        text = signature_add(arena, text, pointer);
    }
    return text;
}

/* `stem` is the path of an entry's files, without their suffix. Loading trims a cubin's padding. */
static const char *from_entry(struct arena *arena, const char *stem, struct span cubin)
{
    struct arena scratch = {0};
    struct span file = {0}, ir = {0};
    const char *text = NULL;
    if (!mapping_open_path(arena_printf(&scratch, "%s.cubin", stem), true, &file) &&
        file.size >= cubin.size && memcmp(file.bytes, cubin.bytes, cubin.size) == 0 &&
        !mapping_open_path(arena_printf(&scratch, "%s.ttir", stem), true, &ir) && ir.size &&
        ir.size <= LARGEST_IR)
        text = arena_copy(
            arena, triton_signature(&scratch, arena_copy_n(&scratch, (const char *)ir.bytes, ir.size)));
    mapping_close(file);
    mapping_close(ir);
    arena_release(&scratch);
    return text;
}

static const char *from_cache(struct arena *arena, const char *variable, const char *below,
                              const char *kernel, struct span cubin)
{
    const char *folder = getenv(variable) ? arena_printf(arena, "%s%s", getenv(variable), below) : NULL,
               *text = NULL;
    DIR *cache = folder ? opendir(folder) : NULL;
    if (!cache)
        return NULL;
    struct arena paths = {0};
    for (struct dirent *entry; !text && (entry = readdir(cache));) /* Triton cuts a file's name at 150 */
        text = from_entry(arena, arena_printf(&paths, "%s/%s/%.150s", folder, entry->d_name, kernel), cubin);
    closedir(cache);
    arena_release(&paths);
    return text;
}

const char *triton_find_signature(struct arena *arena, const char *kernel, struct span cubin,
                                  const char *path)
{
    if (!span_starts_with(cubin, "\177ELF") || strchr(kernel, '/'))
        return NULL;
    if (path)
        return text_ends_with(path, ".cubin")
                   ? from_entry(arena, arena_copy_n(arena, path, strlen(path) - strlen(".cubin")), cubin)
                   : NULL;
    const char *text = from_cache(arena, "TRITON_CACHE_DIR", "", kernel, cubin);
    text = text ? text : from_cache(arena, "TRITON_HOME", "/.triton/cache", kernel, cubin);
    return text ? text : from_cache(arena, "HOME", "/.triton/cache", kernel, cubin);
}
