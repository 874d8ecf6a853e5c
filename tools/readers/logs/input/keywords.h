/* Finds any of the formats' few hundred keywords in one pass, at close to the speed of reading. Nearly all of
 * a training log holds none, and is never split into lines. */
#pragma once

#include <stdint.h>

#include "tools/text/arena.h"

enum {
    KEYWORDS_SHORTEST = 5,
    KEYWORDS_HASH_BITS = 14
};

/* The owner of words such as "error", which belong to no format. They count only where they end a word and
 * are not the name of a measurement, as in "val_error=0.31". */
#define KEYWORDS_ALARM (UINT32_C(1) << 31)

struct keywords {
    struct keyword *buckets[1 << KEYWORDS_HASH_BITS];
    uint8_t used[1 << KEYWORDS_HASH_BITS]; /* which buckets are not empty; fits the L1 cache */
};

/* `text` has at least KEYWORDS_SHORTEST bytes and outlives `keywords`; `owners` has a bit for each format
 * that wants it. */
void keywords_add(struct arena *arena, struct keywords *keywords, const char *text, uint32_t owners);
/* The start of a keyword in the first line of [at, end) that has one, or NULL. */
const char *keywords_find(const struct keywords *keywords, const char *at, const char *end);
/* The owners of all the keywords in `text`. `first` is set to the first keyword, by preference a format's, or
 * to NULL. */
uint32_t keywords_owners(const struct keywords *keywords, const char *text, const char **first);
