#include "interpose/devices/devices.h"

#include "interpose/base/lock.h"
#include "interpose/journal/journal.h"
#include "shim/driver.h"

static struct device devices[JOURNAL_MOST_DEVICES];
static int count;

int devices_attribute(const struct device *device, int attribute)
{
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, attribute, device->index) == CUDA_SUCCESS ? value : 0;
}

static bool can_map(const struct device *device)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->index}};
    size_t page = 0;
    return devices_attribute(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
           driver.cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) ==
               CUDA_SUCCESS &&
           page && DEVICE_PAGE % page == 0;
}

static void describe(struct device *device, int index)
{
    char name[256] = "";
    size_t memory = 0;
    device->index = index;
    driver.cuDeviceGetName(name, sizeof name - 1, index);
    driver.cuDeviceTotalMem_v2(&memory, index);
    device->memory = memory;
    device->capability =
        (unsigned)(10 * devices_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   devices_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    device->can_map = can_map(device);
    device->can_rdma = devices_attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED);
    device->can_decompress = devices_attribute(device, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK);
    device->can_share =
        devices_attribute(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);

    struct journal_device record = {
        .memory = memory,
        .capability = device->capability,
        .reads_pageable = (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
    };
    for (int peer = 0; peer < count; peer++) {
        int possible = 0;
        if (peer != index && driver.cuDeviceCanAccessPeer(&possible, peer, index) == CUDA_SUCCESS && possible)
            record.possible_peers |= devices_bit(peer);
    }
    lock_take(&main_lock);
    record.name = journal_string(name);
    journal_append(SECTION_DEVICES, &record, 1);
    lock_drop(&main_lock);
}

void devices_start(void)
{
    if (driver.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        count = 0;
    if (count > JOURNAL_MOST_DEVICES)
        count = JOURNAL_MOST_DEVICES;
    for (int index = 0; index < count; index++)
        describe(&devices[index], index);
}

int devices_count(void)
{
    return count;
}

const struct device *devices_at(int index)
{
    return index >= 0 && index < count ? &devices[index] : NULL;
}
