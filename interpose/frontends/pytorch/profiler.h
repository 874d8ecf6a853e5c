/* PyTorch's memory profiler matches allocations to tensors by address, so it is told the tensor's address in
 * place of the block's. */
#pragma once

#include "interpose/frontends/pytorch/native.h"

/* What the native allocator has said of one block. */
struct profiler_event {
    int64_t change; /* 0 if it has said nothing */
    size_t allocated, reserved;
    uint16_t device;
};

/* Stands in for reportMemoryUsageToProfiler. */
void profiler_tell(uint64_t block, int64_t change, size_t allocated, size_t reserved, uint16_t device);
/* From now on, this thread's events go there and not to the profiler; NULL ends that. Returns the place
 * before. */
struct profiler_event *profiler_divert(struct profiler_event *event);
void profiler_pass_on(const struct profiler_event *event, uint64_t address);
/* Frees a block natively. The profiler is told `address`, or with 0 nothing. */
void profiler_delete_block(uint64_t block, uint64_t address);
