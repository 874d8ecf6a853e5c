/* The command's hash table, from text keys to pointers that are not NULL. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "tools/text/arena.h"

struct index {
    struct arena arena; /* a good place for the keys, which must live as long as the index */
    struct index_entry *entries;
};

/* Adds the value unless the key has one already. Returns the value that the key has afterwards. */
void *index_put(struct index *index, const char *key, void *value);
void *index_get(const struct index *index, const char *key);
/* Uses the index as a set of files. False if this one is there already, under whatever name. */
bool index_add_file(struct index *index, const struct stat *file);
void index_release(struct index *index);
