/* A journal, read without trust: it may be cut, damaged, or still being written. */
#pragma once

#include <stdbool.h>

#include "interpose/shared/journal/format.h"
#include "tools/text/arena.h"

#define JOURNAL_SIZE_LIMIT (UINT64_C(1) << 30)

struct trailer_entry {
    const char *key, *value; /* in the file; not terminated */
    size_t key_size, value_size;
};

struct journal {
    struct journal_header header;
    const unsigned char *bytes;
    size_t size;
    bool partial;
    uint64_t *allowance; /* see journal_spend */
    struct arena *arena; /* for the strings that it gives out */
    LIST(struct trailer_entry) trailer;
};

/* A file that ends inside the magic number counts, so that it is reported as a cut journal. */
bool journal_is_journal(const void *start, size_t size);
/* Returns NULL, or the cause of the failure, worded to follow "cannot read PATH: ". The bytes must outlast
 * it. */
const char *journal_parse(struct arena *arena, const void *bytes, size_t size, struct journal *journal);

/* Records refer to each other, so a small file can ask for endless time and memory. Every read draws on an
 * allowance, in words, far above what a real journal needs. False once it is used up; all reads then fail. */
bool journal_spend(const struct journal *journal, uint64_t words);
/* Whether most of it is left, for a search that a report can do without. */
bool journal_has_allowance_to_spare(const struct journal *journal);

/* The number of records ever written. A ring holds only the last journal_held of them. */
uint64_t journal_total(const struct journal *journal, enum journal_section_name section);
uint64_t journal_held(const struct journal *journal, enum journal_section_name section);
/* Copies the record with this id, counted from 1. If it is not there, zeroes `record` and returns false. */
bool journal_copy(const struct journal *journal, enum journal_section_name section, uint64_t id, void *record,
                  size_t size);
#define JOURNAL_GET(journal, section, id, record) journal_copy(journal, section, id, record, sizeof *(record))
/* As journal_copy. It is also false for a site whose record has been used again since. */
bool journal_get_site(const struct journal *journal, uint32_t id, struct journal_site *site);
/* Gives the ids of up to `most` frames of the stack, innermost first, and returns their number. */
size_t journal_get_stack(const struct journal *journal, uint32_t stack, uint32_t *frames, size_t most);
/* NULL for string 0, or one that is not there. */
const char *journal_get_text(const struct journal *journal, uint32_t string);
/* A launch's parameters, from the section of bytes that goes with its own; NULL if they are gone. */
const unsigned char *journal_get_bytes(const struct journal *journal, enum journal_section_name section,
                                       const struct journal_launch *launch);
const struct trailer_entry *journal_get_trailer(const struct journal *journal, const char *key);
bool journal_trailer_is(const struct trailer_entry *entry, const char *key);
