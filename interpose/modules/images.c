#include "interpose/modules/images.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/hash.h"

/* An image that lies in no shared object may be freed once it is loaded, so we copy it, up to these limits.
 */
enum {
    LARGEST_COPY = 16 << 20,
    ALL_COPIES = 256 << 20,
    LARGEST_KEPT = 64 << 20,
    ALL_KEPT = 128 << 20
};

struct code {
    struct image image; /* `start` is NULL if the bytes are not at hand */
    void *copy;
    char *path;
    struct image_summary summary;
    bool summarized, kept;
    uint32_t id;
};

static struct loaded {
    const void *key;
    const void *library; /* for an alias; `code` is then empty */
    CUcontext context;
    struct code code;
    UT_hash_handle hh;
} * table GUARDED_BY(images_lock);

static _Atomic size_t copied;

static void *read_file(const char *path, size_t *size)
{
    struct stat info;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    void *bytes = fstat(descriptor, &info) == 0 && info.st_size <= LARGEST_COPY
                      ? calloc(1, (size_t)info.st_size + 1)
                      : NULL;
    ssize_t length = bytes ? read(descriptor, bytes, (size_t)info.st_size) : -1;
    close(descriptor);
    *size = length > 0 ? (size_t)length : 0;
    return bytes;
}

static void summarize(struct code *code)
{
    if (code->image.start && !code->summarized)
        image_summarize(&code->image, &code->summary);
    code->summarized = true;
}

static struct code open_code(const void *data, const char *path)
{
    struct code code = {0};
    struct loaded_object object;
    size_t length = IMAGE_TRUSTED;
    void *file = path ? read_file(path, &length) : NULL;
    data = path ? file : data;
    if (!data || image_open(data, length, &code.image) != IMAGE_OK)
        code.image = (struct image){0};
    bool lasting = code.image.start && !path && loader_object_at((uintptr_t)code.image.start, &object);
    code.path = path ? strdup(path) : lasting ? strdup(object.path) : NULL;
    if (code.image.start && !lasting) {
        summarize(&code);
        size_t size = code.image.size;
        code.copy = size <= LARGEST_COPY && copied + size <= ALL_COPIES ? malloc(size) : NULL;
        copied += code.copy ? size : 0;
        code.image.start = code.copy ? memcpy(code.copy, code.image.start, size) : NULL;
        code.image.pieces = NULL;
    }
    free(file);
    return code;
}

static void close_code(struct code *code)
{
    copied -= code->copy ? code->image.size : 0;
    free(code->copy);
    free(code->path);
}

static void drop(struct loaded *loaded) REQUIRES(images_lock)
{
    HASH_DEL(table, loaded); /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
    close_code(&loaded->code);
    free(loaded);
}

static void put(struct loaded entry)
{
    struct loaded *loaded;
    lock_take(&images_lock);
    TABLE_FIND(table, &entry.key, loaded);
    if (loaded)
        drop(loaded);
    loaded = malloc(sizeof *loaded);
    if (loaded) {
        *loaded = entry;
        TABLE_ADD(table, loaded);
    } else {
        close_code(&entry.code);
    }
    lock_drop(&images_lock);
}

void images_add(const void *handle, const void *data, const char *path, CUcontext context)
{
    put((struct loaded){.key = handle, .context = context, .code = open_code(data, path)});
}

void images_add_alias(const void *handle, const void *library, CUcontext context)
{
    put((struct loaded){.key = handle, .library = library, .context = context});
}

void images_remove(const void *handle)
{
    struct loaded *loaded;
    lock_take(&images_lock);
    TABLE_FIND(table, &handle, loaded);
    if (loaded)
        drop(loaded);
    lock_drop(&images_lock);
}

void images_forget_context(CUcontext context)
{
    struct loaded *loaded, *next;
    lock_take(&images_lock);
    HASH_ITER (hh, table, loaded, next)
        if (loaded->context == context)
            drop(loaded);
    lock_drop(&images_lock);
}

static struct code *code_of(const void *handle, CUcontext *context) REQUIRES(images_lock)
{
    struct loaded *loaded;
    TABLE_FIND(table, &handle, loaded);
    *context = loaded ? loaded->context : NULL;
    if (loaded && loaded->library) {
        handle = loaded->library;
        TABLE_FIND(table, &handle, loaded);
    }
    return loaded ? &loaded->code : NULL;
}

static uint32_t journal_code(struct code *code) EXCLUDES(main_lock)
{
    if (code->id)
        return code->id;
    summarize(code);
    struct journal_image record = {.toolkit = code->summary.toolkit,
                                   .toolkit_at_least = code->summary.toolkit_at_least};
    for (; record.target_count < code->summary.target_count && record.target_count < JOURNAL_MOST_TARGETS;
         record.target_count++) {
        struct image_target target = code->summary.targets[record.target_count];
        record.targets[record.target_count] =
            (struct journal_target){target.arch, (uint8_t)target.suffix, target.code == IMAGE_CODE_PTX};
    }
    lock_take(&main_lock);
    record.path = journal_string(code->path);
    code->id = journal_append(SECTION_IMAGES, &record, 1);
    lock_drop(&main_lock);
    return code->id;
}

struct image_facts images_describe(const void *handle)
{
    struct image_facts facts;
    lock_take(&images_lock);
    struct code *code = code_of(handle, &facts.context);
    facts.id = code ? journal_code(code) : 0;
    lock_drop(&images_lock);
    return facts;
}

uint32_t images_describe_refused(const void *data, const char *path)
{
    struct code code = open_code(data, path);
    uint32_t id = journal_code(&code);
    close_code(&code);
    return id;
}

/* Toolkits for drivers that lack the parameter queries compress with LZ4. */
struct lz4 {
    int (*decompress)(const char *from, char *to, int from_size, int to_size);
    char *plain;
};

static const void *unpack(void *context, const struct image_entry *entry)
{
    struct lz4 *lz4 = context;
    free(lz4->plain);
    bool possible = lz4->decompress && entry->packing == IMAGE_LZ4 && entry->plain_size <= ALL_COPIES &&
                    entry->size <= ALL_COPIES;
    lz4->plain = possible ? calloc(1, entry->plain_size + 1) : NULL;
    return lz4->plain && lz4->decompress((const char *)entry->bytes, lz4->plain, (int)entry->size,
                                         (int)entry->plain_size) > 0
               ? lz4->plain
               : NULL;
}

int images_parameters(const void *handle, unsigned capability, const char *kernel,
                      struct image_parameter *parameters, size_t most)
{
    void *library = loader_open_private("liblz4.so.1");
    struct lz4 lz4 = {library ? dlsym(library, "LZ4_decompress_safe") : NULL, NULL};
    CUcontext context;
    lock_take(&images_lock);
    const struct code *code = code_of(handle, &context);
    int count = code && code->image.start
                    ? image_parameters(&code->image, capability, kernel,
                                       &(struct image_unpacker){unpack, &lz4}, parameters, most)
                    : -1;
    lock_drop(&images_lock);
    free(lz4.plain);
    return count;
}

static struct code *code_with_id(uint32_t id) REQUIRES(images_lock)
{
    struct loaded *loaded = table;
    while (loaded && loaded->code.id != id)
        loaded = loaded->hh.next;
    return loaded ? &loaded->code : NULL;
}

/* The job may unload the image while it is being written, so for that time its copy is taken out of the
 * table. */
static void write_out(struct code *code) MAY_DROP(images_lock)
{
    struct code taken = {.image = code->image, .copy = code->copy, .id = code->id};
    char key[32];
    code->copy = NULL;
    lock_drop(&images_lock);
    snprintf(key, sizeof key, "image %u", taken.id);
    file_trailer(key, taken.image.start, taken.image.size);
    lock_take(&images_lock);
    if ((code = code_with_id(taken.id)))
        code->copy = taken.copy;
    else
        close_code(&taken);
}

/* The abort handler calls this too, and may have interrupted a thread that holds the lock. */
void images_keep(uint32_t id)
{
    static size_t kept GUARDED_BY(images_lock);
    if (!id || !lock_is_obtainable(&images_lock))
        return;
    lock_take(&images_lock);
    struct code *code = code_with_id(id);
    if (code && !code->kept && code->image.start && code->image.size <= LARGEST_KEPT &&
        kept + code->image.size <= ALL_KEPT) {
        code->kept = true;
        kept += code->image.size;
        write_out(code);
    }
    lock_drop(&images_lock);
}
