/* uthash for tables whose keys are whole 64-bit words, with a hash that suits them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The first product keeps small pairs, such as (1, 2) and (3, 0), apart. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product =
        (__uint128_t)(hash * 0xd1342543de82ef95ULL ^ word ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A quick index into a table of 2^bits entries. */
static inline size_t hash_index(uint64_t word, unsigned bits)
{
    return word * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    if (size)
        memcpy(&word, at, size);
    return size ? hash_mix(hash, word + size) : hash;
}

#define HASH_FUNCTION(key, size, result) ((result) = (unsigned)hash_bytes(0, key, size))
#include <uthash.h>
/* Each entry passed on the way is a cache miss, so tables grow before their chains are as long as uthash
 * allows. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

/* Entries have a member `key`, with no padding in it, and a member `hh`. */
#define TABLE_FIND(table, wanted, found) HASH_FIND(hh, table, wanted, sizeof((found)->key), found)
#define TABLE_ADD(table, entry) HASH_ADD(hh, table, key, sizeof((entry)->key), entry)
/* After TABLE_ADD: false if memory ran out. */
#define TABLE_HOLDS(entry) ((entry)->hh.tbl != NULL)
