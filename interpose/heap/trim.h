/* Giving cached memory back to the driver. */
#pragma once

#include "interpose/heap/types.h"

/* The most that the device's mappings should take. */
uint64_t trim_ceiling(const struct device_heap *device_heap) REQUIRES(main_lock);
/* Before this many more bytes are mapped: keeps under the ceiling, and leaves the driver some memory. Returns
 * whether memory is plentiful. Call it inside a context scope. */
bool trim_make_room(struct device_heap *device_heap, uint64_t bytes) EXCLUDES(main_lock);
/* Gives back small cached slots until this much more rounding fits the budget. */
void trim_rounding(struct device_heap *device_heap, uint64_t rounding) EXCLUDES(main_lock);
/* As heap_trim, when the driver has refused this many bytes. */
void trim_for_lack(struct heap *heap, uint64_t wanted, enum trim_wait wait) EXCLUDES(main_lock);
