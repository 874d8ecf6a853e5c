/* Evidence: what the library has seen go wrong, as it is kept in the journal. The command turns it into
 * findings. Something that happens again is counted, not added. */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

/* `key` says which occurrences are the same thing. Returns NULL if this is a repeat or there is no room.
 * Otherwise the caller may add launches to the record, and then calls evidence_commit. */
struct journal_evidence *evidence_begin(uint64_t key, struct journal_evidence evidence) REQUIRES(main_lock);
void evidence_commit(void) REQUIRES(main_lock);
struct journal_evidence *evidence_at(uint32_t id) REQUIRES(main_lock);
uint32_t evidence_count(void) REQUIRES(main_lock);
/* Whether there is any that has not been dismissed. */
bool evidence_stands(void) REQUIRES(main_lock);
