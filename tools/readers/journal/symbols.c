#include "tools/readers/journal/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "interpose/shared/journal/rewrite.h"
#include "interpose/shared/ownership.h"
#include "tools/readers/binaries/unpack.h"
#include "tools/readers/signatures/debug_info.h"
#include "tools/readers/signatures/demangled.h"
#include "tools/readers/signatures/triton.h"
#include "tools/text/index.h"
#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

enum {
    LONGEST_ANSWER = 1 << 16,
    LONGEST_SOURCE_LINE = 400,
    LARGEST_SOURCE_FILE = 32 << 20
};

struct cached {
    const char *text;    /* for a look-up */
    Dwfl_Module *module; /* for a shared object */
};

struct symbols {
    const struct journal *journal;
    struct arena *arena;
    bool local;
    const char *save_to;
    struct index cache;
    LIST(Dwfl *) sessions;
};

struct symbols *symbols_begin(const struct journal *journal, bool local, const char *save_to)
{
    struct symbols *symbols = arena_alloc(journal->arena, sizeof *symbols);
    *symbols = (struct symbols){journal, journal->arena, local, .save_to = save_to};
    return symbols;
}

void symbols_end(struct symbols *symbols)
{
    LIST_EACH (session, &symbols->sessions)
        dwfl_end(*session);
    index_release(&symbols->cache);
}

/* The cache's entry for the key. Sets *fresh if it is new, and so still empty. */
static struct cached *cache_entry(struct symbols *symbols, const char *key, bool *fresh)
{
    struct cached *entry = index_get(&symbols->cache, key);
    *fresh = !entry;
    return entry ? entry : index_put(&symbols->cache, key, arena_alloc(symbols->arena, sizeof *entry));
}

/* Returns the path, made absolute, if it is a regular file that has not changed since the job's last
 * heartbeat; else NULL. */
static const char *unchanged_file(const struct symbols *symbols, const char *path, off_t largest)
{
    const char *folder =
        *path == '/' ? NULL : journal_get_text(symbols->journal, symbols->journal->header.folder);
    struct stat status;
    path = folder ? arena_printf(symbols->arena, "%s/%s", folder, path) : path;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= largest &&
                   (uint64_t)status.st_mtime <= symbols->journal->header.heartbeat / 1000000000 + 1
               ? path
               : NULL;
}

/* Takes the answer from the cache, else from the trailer, else from `work_out`. Keys are part of the
 * journal's format. */
static const char *look_up(struct symbols *symbols, const char *kind, const char *path, uint64_t number,
                           const char *(*work_out)(struct symbols *, const char *, uint64_t))
{
    const char *key = arena_printf(symbols->arena, "%s %" PRIu64 " %s", kind, number, path);
    bool fresh;
    struct cached *entry = cache_entry(symbols, key, &fresh);
    const struct trailer_entry *saved = fresh ? journal_get_trailer(symbols->journal, key) : NULL;
    if (saved) {
        entry->text = arena_copy_n(symbols->arena, saved->value,
                                   saved->value_size < LONGEST_ANSWER ? saved->value_size : LONGEST_ANSWER);
    } else if (fresh && symbols->local) {
        entry->text = work_out(symbols, path, number);
        if (symbols->save_to)
            rewrite_trailer(symbols->save_to, key, text_or_empty(entry->text),
                            strlen(text_or_empty(entry->text)));
    }
    return entry->text && *entry->text && journal_spend(symbols->journal, strlen(entry->text) / 4)
               ? entry->text
               : NULL;
}

/* libdw's own search may go to the network, and a report must not wait for that. */
static int no_separate_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                                  const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static Dwfl_Module *module_at(struct symbols *symbols, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_separate_debug_file,
                                             .section_address = dwfl_offline_section_address};
    bool fresh;
    struct cached *entry = cache_entry(symbols, arena_printf(symbols->arena, "module %s", path), &fresh);
    Dwfl *session;
    if (fresh && (path = unchanged_file(symbols, path, INT64_MAX)) && (session = dwfl_begin(&callbacks))) {
        *LIST_ADD(symbols->arena, &symbols->sessions) = session;
        entry->module = dwfl_report_elf(session, path, path, -1, 0, true);
        dwfl_report_end(session, NULL, NULL);
    }
    return entry->module;
}

/* A line in a library's header gives way to the call that it was inlined at. */
static void leave_headers(Dwfl_Module *module, uint64_t offset, const char **file, int *line)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, offset, &bias), *innermost = NULL, *scopes = NULL;
    Dwarf_Files *files;
    int count = unit && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
                        dwarf_getscopes(unit, offset - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count && ownership_is_library_header(*file); i++) {
        Dwarf_Attribute attribute;
        Dwarf_Word index, number;
        if (dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_file, &attribute), &index) == 0 &&
            dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_line, &attribute), &number) == 0 &&
            dwarf_filesrc(files, index, NULL, NULL)) {
            *file = dwarf_filesrc(files, index, NULL, NULL);
            *line = (int)number;
        }
    }
    free(innermost);
    free(scopes);
}

/* Returns "LINE\nFUNCTION\nFILE", as the trailer stores it, or NULL. */
static const char *find_symbol(struct symbols *symbols, const char *path, uint64_t offset)
{
    Dwfl_Module *module = module_at(symbols, path);
    GElf_Off into = 0;
    GElf_Sym symbol;
    int line = 0;
    const char *name = module ? dwfl_module_addrinfo(module, offset, &into, &symbol, NULL, NULL, NULL) : NULL;
    Dwfl_Line *row = module ? dwfl_module_getsrc(module, offset) : NULL;
    const char *file = row ? dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL) : NULL;
    if (file && ownership_is_library_header(file))
        leave_headers(module, offset, &file, &line);
    const char *folder = file && *file != '/' ? dwfl_line_comp_dir(row) : NULL;
    if (name && into >= symbol.st_size) /* the offset lies past the end of the nearest symbol */
        name = NULL;
    name = kernel_name_shorten(symbols->arena, kernel_name_demangle(symbols->arena, name));
    return name || file ? arena_printf(symbols->arena, "%d\n%s\n%s%s%s", line, text_or_empty(name),
                                       text_or_empty(folder), folder ? "/" : "", text_or_empty(file))
                        : NULL;
}

void symbols_name(struct symbols *symbols, struct frame *frame)
{
    char *rest = arena_copy(
        symbols->arena,
        frame->module ? look_up(symbols, "symbol", frame->module, frame->offset, find_symbol) : NULL);
    const char *line = strsep(&rest, "\n"), *function = strsep(&rest, "\n");
    frame->function = function && *function ? function : NULL;
    frame->file = rest && *rest ? rest : NULL;
    frame->line = frame->file ? (uint32_t)strtoul(line, NULL, 10) : 0;
}

static const char *find_source(struct symbols *symbols, const char *path, uint64_t line)
{
    path = unchanged_file(symbols, path, LARGEST_SOURCE_FILE);
    FILE *file = path ? fopen(path, "re") : NULL;
    char *text = NULL;
    size_t capacity = 0;
    if (!file)
        return NULL;
    while (line && getline(&text, &capacity, file) >= 0)
        line--;
    const char *start = text && !line ? text + strspn(text, " \t") : "";
    size_t length = strcspn(start, "\r\n");
    const char *found =
        arena_copy_n(symbols->arena, start, length < LONGEST_SOURCE_LINE ? length : LONGEST_SOURCE_LINE);
    free(text);
    fclose(file);
    return found;
}

const char *symbols_source(struct symbols *symbols, const char *file, uint32_t line)
{
    return file && line ? look_up(symbols, "source", file, line, find_source) : NULL;
}

/* A wheel's libraries carry only their major version in their names; the package beside them has the rest. */
static const char *find_package_version(struct symbols *symbols, const char *path)
{
    const char *packages = strstr(path, "-packages/"), *name = text_file_name(path), *version = NULL;
    if (!packages || !text_starts_with(name, "lib"))
        return NULL;
    int stem = (int)strspn(name + 3, "abcdefghijklmnopqrstuvwxyz");
    glob_t found;
    if (glob(arena_printf(symbols->arena, "%.*s-packages/{,nvidia_}%.*s{,_cu[0-9][0-9]}-[0-9]*.dist-info",
                          (int)(packages - path), path, stem, name + 3),
             GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    if (found.gl_pathc == 1) {
        version = strchr(text_file_name(found.gl_pathv[0]), '-') + 1;
        version = arena_copy_n(symbols->arena, version, strlen(version) - strlen(".dist-info"));
    }
    globfree(&found);
    return version;
}

static const char *find_version(struct symbols *symbols, const char *path, uint64_t unused)
{
    (void)unused;
    if (!unchanged_file(symbols, path, INT64_MAX))
        return NULL;
    const char *version = find_package_version(symbols, path);
    char *real = version ? NULL : realpath(path, NULL);
    const char *suffix = real ? strstr(text_file_name(real), ".so.") : NULL;
    version = suffix ? arena_copy(symbols->arena, suffix + strlen(".so.")) : version;
    free(real);
    return version;
}

const char *symbols_library_version(struct symbols *symbols, const char *path)
{
    return path ? look_up(symbols, "version", path, 0, find_version) : NULL;
}

static const char *find_signature(struct symbols *symbols, const char *symbol, uint64_t id)
{
    struct journal_image record;
    struct image image;
    size_t size = 0;
    JOURNAL_GET(symbols->journal, SECTION_IMAGES, id, &record);
    const char *path = journal_get_text(symbols->journal, record.path), *text = NULL;
    const struct trailer_entry *kept =
        journal_get_trailer(symbols->journal, arena_printf(symbols->arena, "image %" PRIu64, id));
    void *cubin = kept && image_open(kept->value, kept->value_size, &image) == IMAGE_OK
                      ? unpack_cubin_with(&image, symbol, &size)
                      : NULL;
    if (cubin && !text_starts_with(symbol, "_Z"))
        text = triton_find_signature(symbols->arena, symbol, (struct span){cubin, size}, path);
    if (cubin && !text)
        text = debug_info_cubin_signature(symbols->arena, cubin, size, symbol);
    free(cubin);
    Dwfl_Module *host = path && !text ? module_at(symbols, path) : NULL;
    return host ? debug_info_stub_signature(symbols->arena, host, symbol) : text;
}

const char *symbols_signature(struct symbols *symbols, uint32_t id)
{
    struct journal_kernel kernel;
    bool fresh;
    struct cached *entry = cache_entry(symbols, arena_printf(symbols->arena, "kernel %u", id), &fresh);
    const char *symbol = fresh && JOURNAL_GET(symbols->journal, SECTION_KERNELS, id, &kernel)
                             ? journal_get_text(symbols->journal, kernel.name)
                             : NULL;
    if (symbol && !(entry->text = look_up(symbols, "signature", symbol, kernel.image, find_signature)))
        entry->text = demangled_signature(symbols->arena, kernel_name_demangle(symbols->arena, symbol));
    return entry->text;
}
