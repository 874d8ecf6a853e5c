/* Buffers in the journal: a table of those alive or trapped, and a ring of those freed. Locked, all of it. */
#pragma once

#include "interpose/shared/journal/format.h"

#include <stdbool.h>

struct buffer {
    struct journal_buffer record;
    uint32_t place; /* in the table; 0 if it is not there */
};

/* Numbers and counts the buffer. */
void records_open(struct buffer *buffer);
void records_update(const struct buffer *buffer);
/* With record.quarantine set, the buffer stays in the table until records_drop. */
void records_close(struct buffer *buffer, uint32_t site, uint32_t stream);
void records_drop(struct buffer *buffer);
/* Trap a buffer that was closed without one. */
void records_quarantine(struct buffer *buffer, enum journal_quarantine trap);
/* Searches the ring, newest first. */
bool records_find_freed(uint64_t id, struct journal_buffer *record);
bool records_find_freed_at(uint64_t address, struct journal_buffer *record);
