/* Which limit a refused launch has passed. */
#pragma once

#include "interpose/devices/devices.h"
#include "interpose/shared/journal/format.h"
#include "shim/driver.h"

/* 0 is "not known", and is never blamed. */
struct limits {
    uint32_t grid[3], block[3], threads;
    uint32_t registers_per_block, shared_opt_in;
    uint32_t kernel_threads, kernel_registers, kernel_static_shared, kernel_dynamic_shared;
    uint32_t cluster[3], cluster_most;
    uint64_t resident_blocks;
};

struct breach {
    enum journal_refusal refusal;
    uint64_t asked, allowed;
};

/* `cluster` is what the launch asked for, or all 0. */
struct limits limits_read(const struct device *device, CUfunction function,
                          const struct journal_launch *launch, const uint32_t cluster[3]) EXCLUDES(main_lock);
struct breach limits_check(const struct limits *limits, const struct journal_launch *launch);
