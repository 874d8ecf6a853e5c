/* The unbacked segments that the native allocator is given. Their addresses lie above those of the process,
 * so they cost nothing and cannot be mistaken for memory. */
#pragma once

#include "interpose/heap/heap.h"

bool segments_is_unbacked(uint64_t address);
/* The address of a new one; 0 for want of memory. `owner` is the private pool that it is for, if its `pool`
 * is set. */
uint64_t segments_add(const struct device *device, uint64_t size, struct private_key owner)
    EXCLUDES(main_lock);

struct segment {
    uint64_t address, size;
    const struct device *device;
    struct private_key owner;
};
/* The one that holds the address. With `remove`, that is its end. */
bool segments_find(uint64_t address, bool remove, struct segment *segment) EXCLUDES(main_lock);

/* The native allocator believes that it has taken this much more of the device's memory, or less. */
void segments_count_reserved(const struct device *device, int64_t change);
/* How much memory would natively be free, where the allocator's cache takes up room. `available` is what the
 * driver and the heap have between them, and the answer is never more. */
uint64_t segments_free_memory(const struct device *device, uint64_t available) EXCLUDES(main_lock);
/* Whether natively the device would have room for this much more. It may not, although the heap has. */
bool segments_would_fit(struct context *context, uint64_t size) EXCLUDES(main_lock);
