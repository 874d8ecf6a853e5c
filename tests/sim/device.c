#include "tests/sim/device.h"

#include <stdio.h>

static struct device devices[DEVICE_LIMIT];
static int device_count;

/* The list ends at its first item that names no device. */
static void read_visible(const char *at)
{
    uint32_t seen = 0;
    for (;;) {
        char *end;
        long physical = strtol(at, &end, 10);
        if (end == at || physical < 0 || physical >= settings.devices || seen >> physical & 1)
            return;
        seen |= 1U << physical;
        devices[device_count++].physical = physical;
        at = end + (*end == ',');
    }
}

bool device_discover(void)
{
    if (settings.visible)
        read_visible(settings.visible);
    else
        for (; device_count < settings.devices; device_count++)
            devices[device_count].physical = device_count;
    return device_count > 0;
}

struct device *device_find(CUdevice device)
{
    return device >= 0 && device < device_count ? &devices[device] : NULL;
}

bool device_can_reach(CUdevice device, CUdevice other)
{
    return device == other || settings.peers[devices[device].physical] >> devices[other].physical & 1;
}

bool device_take(CUdevice device, uint64_t bytes)
{
    if (bytes > settings.memory - devices[device].used)
        return false;
    devices[device].used += bytes;
    return true;
}

void device_give_back(CUdevice device, uint64_t bytes)
{
    devices[device].used -= bytes;
}

static CUresult check_query(const void *output, CUdevice device)
{
    if (!output)
        return CUDA_ERROR_INVALID_VALUE;
    return device_find(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

ENTRY(cuDeviceGetCount, 2000, AFTER_INIT, (int *, count))
{
    GIVE(count, device_count);
    return check_query(count, 0);
}

ENTRY(cuDeviceGet, 2000, AFTER_INIT, (CUdevice *, device), (int, ordinal))
{
    GIVE(device, ordinal);
    return check_query(device, ordinal);
}

ENTRY(cuDeviceGetName, 2000, AFTER_INIT, (char *, name), (int, size), (CUdevice, device))
{
    if (name && size > 0)
        snprintf(name, size, "Simulated GPU");
    return check_query(name, device);
}

ENTRY(cuDeviceTotalMem_v2, 3020, AFTER_INIT, (size_t *, bytes), (CUdevice, device))
{
    GIVE(bytes, settings.memory);
    return check_query(bytes, device);
}

ENTRY(cuDeviceGetUuid_v2, 11040, AFTER_INIT, (CUuuid *, uuid), (CUdevice, device))
{
    CUresult result = check_query(uuid, device);
    if (!result)
        snprintf(uuid->bytes, sizeof uuid->bytes, "simulated-gpu%02x", (uint8_t)devices[device].physical);
    return result;
}

ENTRY(cuDeviceGetPCIBusId, 4010, AFTER_INIT, (char *, text), (int, size), (CUdevice, device))
{
    CUresult result = check_query(text, device);
    if (!result && size > 0)
        snprintf(text, size, "0000:%02X:00.0", devices[device].physical + 1);
    return result;
}

ENTRY(cuDeviceCanAccessPeer, 4000, AFTER_INIT, (int *, can), (CUdevice, device), (CUdevice, peer))
{
    CUresult result = check_query(can, device_find(peer) ? device : -1);
    if (!result)
        *can = device != peer && device_can_reach(device, peer);
    return result;
}

#define HAS(name) [CU_DEVICE_ATTRIBUTE_##name]

static const int fixed_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    HAS(MAX_THREADS_PER_BLOCK) = BLOCK_THREADS,
    HAS(MAX_BLOCK_DIM_X) = BLOCK_THREADS,
    HAS(MAX_BLOCK_DIM_Y) = BLOCK_THREADS,
    HAS(MAX_BLOCK_DIM_Z) = BLOCK_DEPTH,
    HAS(MAX_GRID_DIM_X) = INT32_MAX,
    HAS(MAX_GRID_DIM_Y) = GRID_HEIGHT,
    HAS(MAX_GRID_DIM_Z) = GRID_HEIGHT,
    HAS(MAX_SHARED_MEMORY_PER_BLOCK) = SHARED_DEFAULT,
    HAS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = SHARED_OPT_IN,
    HAS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = MULTIPROCESSOR_SHARED,
    HAS(RESERVED_SHARED_MEMORY_PER_BLOCK) = SHARED_RESERVED,
    HAS(MAX_REGISTERS_PER_BLOCK) = MULTIPROCESSOR_REGISTERS,
    HAS(MAX_REGISTERS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_REGISTERS,
    HAS(MAX_THREADS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_THREADS,
    HAS(MAX_BLOCKS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_BLOCKS,
    HAS(MULTIPROCESSOR_COUNT) = MULTIPROCESSORS,
    HAS(WARP_SIZE) = 32,
    HAS(MAX_PITCH) = INT32_MAX,
    HAS(TEXTURE_ALIGNMENT) = 512,
    HAS(TEXTURE_PITCH_ALIGNMENT) = 32,
    HAS(CAN_MAP_HOST_MEMORY) = 1,
    HAS(GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) = 1,
    HAS(CONCURRENT_KERNELS) = 1,
    HAS(UNIFIED_ADDRESSING) = 1,
    HAS(MANAGED_MEMORY) = 1,
    HAS(CONCURRENT_MANAGED_ACCESS) = 1,
    HAS(COMPUTE_PREEMPTION_SUPPORTED) = 1,
    HAS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    HAS(HOST_REGISTER_SUPPORTED) = 1,
    HAS(COOPERATIVE_LAUNCH) = 1,
    HAS(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
    HAS(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = 1,
};

static int attribute_value(CUdevice_attribute attribute, CUdevice device)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return settings.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return settings.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
        return settings.architecture >= 90;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        return settings.driver_version >= 11020;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        return settings.pageable;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return devices[device].physical + 1;
    default:
        return fixed_attributes[attribute];
    }
}

ENTRY(cuDeviceGetAttribute, 2000, AFTER_INIT, (int *, value), (CUdevice_attribute, attribute),
      (CUdevice, device))
{
    CUresult result =
        check_query(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX ? value : NULL, device);
    if (!result)
        *value = attribute_value(attribute, device);
    return result;
}
