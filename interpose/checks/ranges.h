/* Checks a copy's range against the bounds of its buffer. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/journal/format.h"

/* Before the call: whether the range leaves one of the heap's buffers, or lies in a freed one. The driver,
 * which sees only our mappings, could not tell. Sets *buffer if the range is in our heap at all, else its id
 * to 0. */
bool ranges_break_heap(uint64_t address, uint64_t length, struct journal_buffer *buffer) REQUIRES(main_lock);
/* After the driver has refused the call: the same for its own memory. */
bool ranges_break_foreign(uint64_t address, uint64_t length, struct journal_buffer *buffer)
    REQUIRES(main_lock);
/* Whether the address is in a buffer that the device was not given access to. */
bool ranges_on_other_device(uint64_t address, const struct device *device, struct journal_buffer *buffer)
    REQUIRES(main_lock);
