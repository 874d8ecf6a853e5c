#include "tests/driver/conformance.h"

#include <unistd.h>

CUdeviceptr conformance_zeros(size_t size)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, size));
    CHECK(cuMemsetD8(buffer, 0, size));
    CHECK(cuStreamSynchronize(NULL));
    return buffer;
}

CUstream conformance_stream(unsigned flags)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent conformance_event(void)
{
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return event;
}

uint32_t *conformance_pinned_word(void)
{
    uint32_t *word;
    CHECK(cuMemHostAlloc((void **)&word, sizeof *word, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
    *word = 0;
    return word;
}

void conformance_grant(CUdeviceptr page, CUdevice device)
{
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuMemSetAccess(page, PAGE, &access, 1));
}

CUdeviceptr conformance_lone_page(void)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr reserved;
    CHECK(cuMemAddressReserve(&reserved, 3 * PAGE, 0, 0, 0));
    CHECK(cuMemCreate(&handle, PAGE, &properties, 0));
    CHECK(cuMemMap(reserved + PAGE, PAGE, 0, handle, 0));
    CHECK(cuMemRelease(handle));
    conformance_grant(reserved + PAGE, 0);
    return reserved + PAGE;
}

int conformance_attribute(CUdevice_attribute attribute)
{
    int value;
    CHECK(cuDeviceGetAttribute(&value, attribute, 0));
    return value;
}

bool conformance_becomes(const uint32_t *word, uint32_t value)
{
    for (int waited = 0; waited < 10000 && __atomic_load_n(word, __ATOMIC_ACQUIRE) != value; waited++)
        usleep(1000);
    return __atomic_load_n(word, __ATOMIC_ACQUIRE) == value;
}

uint32_t *conformance_gate(CUstream stream)
{
    uint32_t *gate = conformance_pinned_word();
    LAUNCH_GRID(stream, 1, 1, "spin_until", (uintptr_t)gate);
    return gate;
}

void conformance_open(uint32_t *gate)
{
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}
