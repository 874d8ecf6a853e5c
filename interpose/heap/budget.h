/* Which buffers get a guard page, and which get paint. A guard rounds a buffer up to whole pages, and a live
 * buffer's page can never be given back, so that memory is spent where it is likeliest to show a bug. */
#pragma once

#include "interpose/heap/types.h"

void budget_init(struct device_heap *device_heap, option_share share);

/* The last quarter of the budget is kept for sites that have no guarded buffer, so that each gets some. */
static inline uint64_t budget_common(const struct device_heap *device_heap)
{
    return device_heap->budget - device_heap->budget / 4;
}

/* Whether a buffer from this site gets a guard. If that is because few of its shape have one, it gives their
 * count in `shape_guards`, and else NULL. */
bool budget_allows_guard(struct device_heap *device_heap, struct geometry geometry, const struct site *site,
                         uint8_t **shape_guards) REQUIRES(main_lock);

/* Whether a used slot is to go without paint for this new buffer. Paint costs a launch, and behind a guard
 * page it shows only writes before the start or in the slack. So such launches have a budget of time. */
bool budget_refuses_repaint(struct heap *heap, const struct slot *slot, const struct heap_request *request)
    REQUIRES(main_lock);
/* The opposite, for a caller that will then paint it. */
bool budget_pays_for_repaint(struct heap *heap, const struct slot *slot, const struct heap_request *request)
    REQUIRES(main_lock);
