/* Whether a device is so full that slots are unmapped and mapped again at each step of the job. Its large
 * tensors then come from an arena. */
#pragma once

#include "interpose/heap/types.h"

/* This many slots have been given back because the device lacked memory for `wanted` more bytes. */
void shortage_note(struct device_heap *device_heap, uint64_t slots, uint64_t wanted) REQUIRES(main_lock);
bool shortage_lasts(struct device_heap *device_heap) REQUIRES(main_lock);
