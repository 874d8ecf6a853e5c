#include "tools/text/index.h"

#include "interpose/shared/hash.h"

/* The buckets live in the index's arena too, so a table never lacks memory and is released at once. */
#undef uthash_malloc
#undef uthash_free
#define uthash_malloc(size) arena_alloc(&index->arena, size)
#define uthash_free(pointer, size) ((void)0)

struct index_entry {
    void *value;
    UT_hash_handle hh;
};

void *index_get(const struct index *index, const char *key)
{
    struct index_entry *entry;
    HASH_FIND_STR(index->entries, key, entry);
    return entry ? entry->value : NULL;
}

void *index_put(struct index *index, const char *key, void *value)
{
    void *present = index_get(index, key);
    if (present)
        return present;
    struct index_entry *entry = arena_alloc(&index->arena, sizeof *entry);
    entry->value = value;
    HASH_ADD_KEYPTR(hh, index->entries, key, strlen(key), entry);
    return value;
}

bool index_add_file(struct index *index, const struct stat *file)
{
    char *key = arena_printf(&index->arena, "%jx:%jx", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino);
    return index_put(index, key, key) == key;
}

void index_release(struct index *index)
{
    index->entries = NULL;
    arena_release(&index->arena);
}
