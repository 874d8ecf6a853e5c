/* One allocation: the native allocator picks a block, and the heap gives the memory. */
#pragma once

#include "interpose/frontends/pytorch/native.h"
#include "interpose/heap/heap.h"

/* These stand in for the allocator's methods, and the last for its calls of cudaMalloc. */
struct data_ptr *allocate_data(struct data_ptr *result, void *self, size_t size);
struct data_ptr *allocate_at(struct data_ptr *result, void *self, size_t size, uint64_t address);
uint64_t allocate_raw(void *self, size_t size);
uint64_t allocate_raw_on(void *self, size_t size, CUstream stream);
int allocate_segment(uint64_t *made, size_t size);
/* The block for a tensor that has had its memory. The device is this thread's current one. */
uint64_t allocate_block(void *self, const struct device *device, CUstream stream, size_t size);

/* The device that this thread is inside the native allocator for, or NULL. The next two need one. */
const struct device *allocate_device(void);
/* The private pool that the allocation is for, if any. */
struct private_key allocate_owner(void) EXCLUDES(main_lock);
/* The allocator wants this much more of the device's memory. False if it should be told that there is none.
 */
bool allocate_may_grow(uint64_t size) EXCLUDES(main_lock);
