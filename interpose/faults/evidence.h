/* Evidence in the journal. One thing that happens again is counted, not added. */
#pragma once

#include <stdbool.h>

#include "interpose/shared/journal/format.h"

/* Locked. `key` says which occurrences are the same thing. Returns the record to be completed, with kept
 * launches say, and then given to evidence_commit; or NULL if this was a repeat, or there is no room. */
struct journal_evidence *evidence_begin(uint64_t key, struct journal_evidence evidence);
void evidence_commit(void);
/* Locked. */
struct journal_evidence *evidence_at(uint32_t id);
uint32_t evidence_count(void);
/* Locked. Whether any stands: not dismissed. */
bool evidence_stands(void);
