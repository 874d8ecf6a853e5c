/* The GPUs that this process sees. They never change after devices_start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "interpose/base/lock.h"

struct device {
    int index;
    unsigned capability;
    uint64_t memory;
    bool can_map;             /* it has the virtual-memory calls, at our page size */
    bool can_rdma, can_share; /* its mapped memory, with a network card and with another process */
    bool can_decompress;
};

enum {
    DEVICE_PAGE = 2 << 20
};

void devices_start(void) EXCLUDES(main_lock);
int devices_count(void);
/* NULL if there is no such device. */
const struct device *devices_at(int index);
/* 0 if the driver does not say. */
int devices_attribute(const struct device *device, int attribute) EXCLUDES(main_lock);

static inline uint64_t devices_bit(int index)
{
    return UINT64_C(1) << index;
}
