#include "interpose/modules/images.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/hash.h"
#include "interpose/shared/ownership.h"

/* The job may free or overwrite an image once it is loaded, so we copy it, up to these limits. One that came
 * with a shared object, as do the hundreds of megabytes of a framework, is borrowed instead. */
enum {
    LARGEST_COPY = 16 << 20,
    ALL_COPIES = 256 << 20,
    LARGEST_KEPT = 64 << 20,
    ALL_KEPT = 128 << 20,
    FINGERPRINTED = 4096
};

struct code {
    struct image image; /* `start` is NULL if the bytes are not at hand */
    void *copy;
    uint64_t fingerprint; /* of a borrowed image; else 0 */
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

/* The object may change its data, or be closed and give its address to another, even from the same path. */
static uint64_t fingerprint(const struct loaded_object *object, const struct image *image)
{
    return hash_bytes(hash_bytes(object->base, object->path, strlen(object->path)), image->start,
                      at_most(image->size, FINGERPRINTED)) |
           1;
}

static void borrow(const struct loaded_object *object, void *data)
{
    struct code *code = data;
    code->fingerprint = fingerprint(object, &code->image);
    code->path = strdup(object->path);
}

struct reading {
    struct code *code;
    void (*read)(struct code *code, void *data);
    void *data;
};

static void read_borrowed(const struct loaded_object *object, void *data)
{
    const struct reading *reading = data;
    if (fingerprint(object, &reading->code->image) == reading->code->fingerprint)
        reading->read(reading->code, reading->data);
}

/* Calls `read` if the image's bytes are still at hand. They stay so until it returns. */
static void with_bytes(struct code *code, void (*read)(struct code *code, void *data), void *data)
{
    if (code->fingerprint)
        loader_with_bytes(code->image.start, code->image.size, read_borrowed,
                          &(struct reading){code, read, data});
    else if (code->image.start)
        read(code, data);
}

static void summarize(struct code *code, void *unused)
{
    (void)unused;
    image_summarize(&code->image, &code->summary);
    code->summarized = true;
}

static void copy(struct code *code)
{
    size_t size = code->image.size;
    code->copy = size <= LARGEST_COPY && copied + size <= ALL_COPIES ? malloc(size) : NULL;
    copied += code->copy ? size : 0;
    code->image.start = code->copy ? memcpy(code->copy, code->image.start, size) : NULL;
}

static struct code open_code(const void *data, const char *path)
{
    struct code code = {0};
    size_t length = IMAGE_TRUSTED;
    void *file = path ? read_file(path, &length) : NULL;
    data = path ? file : data;
    if (data && image_open(data, length, &code.image) == IMAGE_OK) {
        loader_with_bytes(code.image.start, code.image.size, borrow, &code);
        if (!code.fingerprint || code.image.pieces) /* the pieces may lie anywhere */
            summarize(&code, NULL);
        if (!code.fingerprint)
            copy(&code);
    }
    code.image.pieces = NULL;
    code.path = path ? strdup(path) : code.path;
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
    if (!code->summarized)
        with_bytes(code, summarize, NULL);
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

struct own_memory {
    bool searched;
    struct image_own_memory found;
};

static void find_own_memory(struct code *code, void *data)
{
    struct own_memory *memory = data;
    memory->searched = image_find_own_memory(&code->image, &memory->found);
}

/* For the summary's list of what is not checked. A closed library's memory is not the user's to mend. */
static void count_own_memory(struct code *code) EXCLUDES(main_lock)
{
    struct own_memory memory = {0};
    if (code->path && ownership_is_vendor_library(code->path))
        return;
    with_bytes(code, find_own_memory, &memory);
    lock_take(&main_lock);
    journal->device_arrays += memory.found.arrays;
    journal->images_with_malloc += memory.found.calls_malloc;
    journal->images_unsearched += !memory.searched;
    lock_drop(&main_lock);
}

struct image_facts images_describe(const void *handle)
{
    struct image_facts facts;
    lock_take(&images_lock);
    struct code *code = code_of(handle, &facts.context);
    if (code && !code->id)
        count_own_memory(code);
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

struct search {
    unsigned capability;
    const char *kernel;
    struct image_parameter *parameters;
    size_t most;
    int count;
    int (*lz4)(const char *from, char *to, int from_size, int to_size);
    size_t (*zstd)(void *to, size_t to_size, const void *from, size_t from_size);
    char *plain;
};

static const void *unpack(void *context, const struct image_entry *entry)
{
    struct search *search = context;
    size_t size = entry->plain_size;
    free(search->plain);
    search->plain = size <= ALL_COPIES && entry->size <= ALL_COPIES ? calloc(1, size + 1) : NULL;
    if (search->plain && entry->packing == IMAGE_LZ4 && search->lz4 &&
        search->lz4((const char *)entry->bytes, search->plain, (int)entry->size, (int)size) > 0)
        return search->plain;
    if (search->plain && entry->packing == IMAGE_ZSTD && search->zstd &&
        search->zstd(search->plain, size, entry->bytes, entry->size) <= size)
        return search->plain;
    return NULL;
}

static void find_parameters(struct code *code, void *data)
{
    struct search *search = data;
    search->count =
        image_parameters(&code->image, search->capability, search->kernel,
                         &(struct image_unpacker){unpack, search}, search->parameters, search->most);
}

static void *private_function(const char *library, const char *name)
{
    void *handle = loader_open_private(library);
    return handle ? dlsym(handle, name) : NULL;
}

int images_parameters(const void *handle, unsigned capability, const char *kernel,
                      struct image_parameter *parameters, size_t most)
{
    struct search search = {capability,
                            kernel,
                            parameters,
                            most,
                            .count = -1,
                            .lz4 = private_function("liblz4.so.1", "LZ4_decompress_safe"),
                            .zstd = private_function("libzstd.so.1", "ZSTD_decompress")};
    CUcontext context;
    lock_take(&images_lock);
    struct code *code = code_of(handle, &context);
    if (code)
        with_bytes(code, find_parameters, &search);
    lock_drop(&images_lock);
    free(search.plain);
    return search.count;
}

static struct code *code_with_id(uint32_t id) REQUIRES(images_lock)
{
    struct loaded *loaded = table;
    while (loaded && loaded->code.id != id)
        loaded = loaded->hh.next;
    return loaded ? &loaded->code : NULL;
}

/* The job may unload the image while it is being written, so for that time its copy is taken out of the
 * table. If a borrowed one goes meanwhile, the write merely fails. */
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

static void confirm_presence(struct code *code, void *present)
{
    (void)code;
    *(bool *)present = true;
}

/* The abort handler calls this too, and may have interrupted a thread that holds the lock. */
void images_keep(uint32_t id)
{
    static size_t kept GUARDED_BY(images_lock);
    if (!id || !lock_is_obtainable(&images_lock))
        return;
    lock_take(&images_lock);
    struct code *code = code_with_id(id);
    bool present = false;
    if (code && !code->kept)
        with_bytes(code, confirm_presence, &present);
    if (present && code->image.size <= LARGEST_KEPT && kept + code->image.size <= ALL_KEPT) {
        code->kept = true;
        kept += code->image.size;
        write_out(code);
    }
    lock_drop(&images_lock);
}
