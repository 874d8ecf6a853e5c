/* Buffers in the journal: a table of those that are live or quarantined, and a ring of those freed. */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

struct buffer {
    struct journal_buffer record;
    uint32_t id_in_table; /* 0 if it is not there */
};

/* Numbers and counts the buffer. */
void records_open(struct buffer *buffer) REQUIRES(main_lock);
void records_update(const struct buffer *buffer) REQUIRES(main_lock);
/* With record.quarantine set, the buffer stays in the table until records_drop. */
void records_close(struct buffer *buffer, uint32_t site, uint32_t stream) REQUIRES(main_lock);
void records_drop(struct buffer *buffer) REQUIRES(main_lock);
/* For a buffer that was closed without a quarantine. */
void records_quarantine(struct buffer *buffer, enum journal_quarantine reason) REQUIRES(main_lock);
/* Searches the ring, newest first. */
bool records_find_freed(uint64_t id, struct journal_buffer *record) REQUIRES(main_lock);
bool records_find_freed_at(uint64_t address, struct journal_buffer *record) REQUIRES(main_lock);
