#include "tools/readers/logs/input/keywords.h"

#include <assert.h>
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* The search hashes four bytes at every second position, so each keyword is filed under two neighbouring runs
 * of four. */
struct keyword {
    struct keyword *next;
    const char *text;
    size_t length, offset;
    uint32_t owners;
};

static inline uint32_t hash(const char *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word * 0x9e3779b1U >> (32 - KEYWORDS_HASH_BITS);
}

/* Picks the part of a keyword to hash. A part that every training log holds would stop the search several
 * times a line. */
static size_t rarest_offset(const char *text)
{
    static const char ordinary[] =
        " error  cuda  device  memory  INFO  step  loss  train  GPU  the  and  time  for  rank ation  NCCL ";
    for (size_t offset = 0; text[offset + KEYWORDS_SHORTEST - 1]; offset++)
        if (!memmem(ordinary, sizeof ordinary, text + offset, 4) &&
            !memmem(ordinary, sizeof ordinary, text + offset + 1, 4))
            return offset;
    return 0;
}

void keywords_add(struct arena *arena, struct keywords *keywords, const char *text, uint32_t owners)
{
    assert(strlen(text) >= KEYWORDS_SHORTEST);
    for (size_t first = rarest_offset(text), offset = first; offset < first + 2; offset++) {
        uint32_t bucket = hash(text + offset);
        struct keyword *keyword = arena_alloc(arena, sizeof *keyword);
        *keyword = (struct keyword){keywords->buckets[bucket], text, strlen(text), offset, owners};
        keywords->buckets[bucket] = keyword;
        keywords->used[bucket] = 1;
    }
}

static const char *next_candidate(const struct keywords *keywords, const char *at, const char *end)
{
    const uint8_t *used = keywords->used;
    while (end - at >= 10 && !(used[hash(at)] | used[hash(at + 2)] | used[hash(at + 4)] | used[hash(at + 6)]))
        at += 8;
    for (; end - at >= 4; at += 2)
        if (used[hash(at)])
            return at;
    return NULL;
}

static bool is_empty_value(const char *at, const char *end)
{
    static const char *const values[] = {"null", "None", "none", "false", "False", "nan", ","};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if ((size_t)(end - at) >= strlen(values[i]) && memcmp(at, values[i], strlen(values[i])) == 0)
            return true;
    return false;
}

/* `at` is the byte after the word. A measurement is 0, a fraction, a percentage or an empty value. */
static bool is_alarm(const char *at, const char *end)
{
    if (at < end && (islower((unsigned char)*at) || *at == '_'))
        return false;
    const char *word_end = at;
    while (at < end && (*at == ' ' || *at == ':' || *at == '=' || *at == '"'))
        at++;
    const char *digits = at;
    while (at < end && isdigit((unsigned char)*at))
        at++;
    if (at == digits)
        return at == word_end || *word_end == ' ' || !is_empty_value(at, end);
    if (at < end && (*at == '%' || (*at == '.' && at + 1 < end && isdigit((unsigned char)at[1]))))
        return false;
    return at - digits > 1 || *digits != '0' || (at < end && *at == 'x');
}

static bool stands_at(const struct keyword *keyword, const char *start, const char *at, const char *end)
{
    if ((size_t)(at - start) < keyword->offset || (size_t)(end - at) + keyword->offset < keyword->length)
        return false;
    at -= keyword->offset;
    return at[keyword->length - 1] == keyword->text[keyword->length - 1] &&
           memcmp(at, keyword->text, keyword->length) == 0 &&
           (keyword->owners != KEYWORDS_ALARM || is_alarm(at + keyword->length, end));
}

const char *keywords_find(const struct keywords *keywords, const char *start, const char *end)
{
    for (const char *at = start; (at = next_candidate(keywords, at, end)); at += 2)
        for (const struct keyword *keyword = keywords->buckets[hash(at)]; keyword; keyword = keyword->next)
            if (stands_at(keyword, start, at, end))
                return at - keyword->offset;
    return NULL;
}

uint32_t keywords_owners(const struct keywords *keywords, const char *text, const char **first)
{
    uint32_t owners = 0;
    const char *end = text + strlen(text);
    *first = NULL;
    for (const char *at = text; (at = next_candidate(keywords, at, end)); at += 2)
        for (const struct keyword *keyword = keywords->buckets[hash(at)]; keyword; keyword = keyword->next) {
            if (!stands_at(keyword, text, at, end))
                continue;
            if (!owners || (owners == KEYWORDS_ALARM && keyword->owners != KEYWORDS_ALARM))
                *first = at - keyword->offset;
            owners |= keyword->owners;
        }
    return owners;
}
