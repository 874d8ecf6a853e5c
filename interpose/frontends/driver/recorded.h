/* Allocations that the driver serves, and that we only record. */
#pragma once

#include "interpose/heap/heap.h"

struct recorded {
    size_t size;
    enum journal_memory memory;
    bool has_redzone; /* the driver was asked for FOREIGN_REDZONE bytes more */
    const struct stream *stream;
    const struct pool *pool;
};

/* `made` holds the address, if the result is a success. Returns that result. */
CUresult recorded_add(CUresult result, const void *made, struct recorded allocation) EXCLUDES(main_lock);
/* Whether a free of pinned memory, or else of any other, would be right for the address. */
bool recorded_starts_at(uint64_t address, bool pinned) EXCLUDES(main_lock);
/* Another thread may get the address as soon as the driver has it back, so this comes before the free. */
void recorded_remove(uint64_t address, const struct stream *stream) EXCLUDES(main_lock);
