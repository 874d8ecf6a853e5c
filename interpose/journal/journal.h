/* Writing the journal. Every function here is Locked, unless it says otherwise. A full section gives id 0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/shared/journal/format.h"

/* NULL until journal_open has succeeded; the mapping then stays for the life of the process. */
extern struct journal_header *journal;

/* Not locked. Falls back to memory, with one warning, if the file cannot be made. */
bool journal_open(uint32_t driver_version);

uint32_t journal_append(enum journal_section_name section, const void *records, size_t count);
void *journal_record(enum journal_section_name section, uint32_t id);
/* Record n, counted from 0, of a ring. */
void *journal_ring_record(enum journal_section_name section, uint64_t n);
/* Asks the processor for the memory of record n and what follows, which is about to be written. */
void journal_prefetch(enum journal_section_name section, uint64_t n, size_t bytes);
uint64_t journal_count(enum journal_section_name section);
void journal_set_count(enum journal_section_name section, uint64_t count);
/* Copies a record whose last word makes it count, so that a kill never leaves a half-written one. */
void journal_commit(void *to, const void *record, size_t size);

/* Not locked; for our thread. The first write to a page of a file costs microseconds, so take that off the
 * job. */
void journal_touch_ahead(void);

uint32_t journal_string(const char *text);
const char *journal_text(uint32_t string);
/* Adds the text to a section of strings, unless it is there. */
void journal_list_once(enum journal_section_name section, const char *text);
/* Says in the summary what could not be checked, or what was changed. Equal notes are kept once. */
void journal_note(const char *text);
/* The same, not locked. */
void journal_note_unlocked(const char *text);
