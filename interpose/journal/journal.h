/* Writing the journal. A full section gives id 0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

/* NULL until journal_open has succeeded; the mapping then stays for the life of the process. */
extern struct journal_header *journal POINTEE_GUARDED_BY(main_lock);

/* Falls back to memory, with one warning, if the file cannot be made. */
bool journal_open(uint32_t driver_version) EXCLUDES(main_lock);

/* How many more records a section that is no ring can take. */
uint64_t journal_room(enum journal_section_name section) REQUIRES(main_lock);
/* The section may move. Earlier pointers into it can then still be read, but what is written there is lost.
 */
uint32_t journal_append(enum journal_section_name section, const void *records, size_t count)
    REQUIRES(main_lock);
void *journal_record(enum journal_section_name section, uint32_t id) REQUIRES(main_lock);
uint64_t journal_ring_capacity(enum journal_section_name section);
/* Record n, counted from 0, of a ring. */
void *journal_ring_record(enum journal_section_name section, uint64_t n) REQUIRES(main_lock);
/* The two rings of launches each have a longer one in memory, their history. */
enum {
    JOURNAL_HISTORY_FACTOR = 8
};
void *journal_history_record(enum journal_section_name section, uint64_t n) REQUIRES(main_lock);
uint64_t journal_count(enum journal_section_name section) REQUIRES(main_lock);
void journal_set_count(enum journal_section_name section, uint64_t count) REQUIRES(main_lock);
/* Copies a record whose last word makes it count, so that a kill never leaves a half-written one. */
void journal_commit(void *to, const void *record, size_t size) REQUIRES(main_lock);

/* The first write to a page of a file costs microseconds, so the background thread makes it ahead of the job.
 */
void journal_touch_ahead(void);

uint32_t journal_string(const char *text) REQUIRES(main_lock);
/* The same, and quicker, for text that stays at its address for ever. */
uint32_t journal_literal(const char *text) REQUIRES(main_lock);
const char *journal_text(uint32_t string) REQUIRES(main_lock);
/* Adds the text to a section of strings, unless it is there. */
void journal_list_once(enum journal_section_name section, const char *text) REQUIRES(main_lock);
/* Says in the summary what could not be checked, or what was changed. Equal notes are kept once. */
void journal_note(const char *text) REQUIRES(main_lock);
/* The same, for a caller without the lock. */
void journal_note_unlocked(const char *text) EXCLUDES(main_lock);
/* A note that tells of nothing given up, which the summary of a run without findings leaves out. */
void journal_note_routine(const char *text) EXCLUDES(main_lock);
