/* A guard after a buffer cannot show a read before its start. So where a site's allocations recur, some of
 * its buffers are flipped: they lie at the start of their slot. That goes by counts alone, so that a job
 * gives the same answer each time. A flipped buffer takes the slot that it would have taken anyway, and costs
 * only paint. */
#pragma once

#include "interpose/heap/types.h"

bool flips_is_due(const struct heap *heap, const struct heap_request *request) REQUIRES(main_lock);
/* The same, and the site then waits for its next. */
bool flips_take(const struct heap *heap, const struct heap_request *request) REQUIRES(main_lock);

/* The edge of its buffer that meets the guard page. */
static inline option_choice flips_guard_of(const struct slot *slot) REQUIRES(main_lock)
{
    return slot->flipped ? GUARD_BEFORE : slot->device_heap->heap->config.guard;
}
