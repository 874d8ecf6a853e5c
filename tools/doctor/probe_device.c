#include "tools/doctor/gpu.h"
#include "tools/doctor/probe.h"

enum {
    /* Zones start and end inside the kernel's 16-byte chunks. */
    MARGIN = 5,
    ZONE = 4099,
    PAINTED = ZONE * REDZONE_BATCH_ZONES,
    TOTAL = PAINTED + 64,
    BAD_ZONE = 77,
    BAD_OFFSET = 1234,
    TEST_BYTE = 0x5a,
};

static bool holds_a_byte(CUdeviceptr address)
{
    unsigned char found = 0;
    return GPU_TRY(cuMemsetD8_v2(address, TEST_BYTE, 1)) && GPU_TRY(cuMemcpyDtoH_v2(&found, address, 1)) &&
           (found == TEST_BYTE || gpu_fail("a byte set to %#x was read back as %#x", TEST_BYTE, found));
}

static bool try_plain_memory(void)
{
    CUdeviceptr buffer;
    return GPU_TRY(cuMemAlloc_v2(&buffer, 1)) && holds_a_byte(buffer) && GPU_TRY(cuMemFree_v2(buffer));
}

/* Maps and uses one page, with unmapped addresses after it. */
static bool try_guard_pages(CUdevice device)
{
    CUmemLocation place = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = place};
    CUmemAccessDesc access = {.location = place, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr start;
    size_t page;
    return GPU_TRY(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM)) &&
           GPU_TRY(cuMemAddressReserve(&start, 2 * page, 0, 0, 0)) &&
           GPU_TRY(cuMemCreate(&handle, page, &properties, 0)) &&
           GPU_TRY(cuMemMap(start, page, 0, handle, 0)) && GPU_TRY(cuMemSetAccess(start, page, &access, 1)) &&
           holds_a_byte(start + page - 1) && GPU_TRY(cuMemUnmap(start, page)) &&
           GPU_TRY(cuMemRelease(handle)) && GPU_TRY(cuMemAddressFree(start, 2 * page));
}

static bool try_stream_ordered(void)
{
    CUdeviceptr buffer;
    return GPU_TRY(cuMemAllocAsync(&buffer, 1, NULL)) && GPU_TRY(cuStreamSynchronize(NULL)) &&
           holds_a_byte(buffer) && GPU_TRY(cuMemFreeAsync(buffer, NULL)) &&
           GPU_TRY(cuStreamSynchronize(NULL));
}

static bool sweep(const struct gpu_painter *painter, enum redzone_action action, CUdeviceptr buffer)
{
    return gpu_sweep(painter, action, buffer + MARGIN, ZONE, REDZONE_BATCH_ZONES) &&
           GPU_TRY(cuCtxSynchronize());
}

static bool paint_is_right(CUdeviceptr buffer)
{
    static uint8_t bytes[TOTAL];
    if (!GPU_TRY(cuMemcpyDtoH_v2(bytes, buffer, TOTAL)))
        return false;
    for (size_t i = 0; i < TOTAL; i++) {
        uint8_t wanted = i >= MARGIN && i < MARGIN + PAINTED ? redzone_byte(buffer + i) : 0;
        if (bytes[i] != wanted)
            return gpu_fail("after painting, byte %zu is %#x, not %#x", i, bytes[i], wanted);
    }
    return true;
}

static bool found_only(const struct redzone_ring *ring, CUdeviceptr bad)
{
    const struct redzone_damage *damage = &ring->entries[0];
    if (ring->tickets != 1)
        return gpu_fail("the scan found %u damaged zones where 1 was planted", ring->tickets);
    return (damage->ticket == 1 && damage->count == 1 && damage->zone.address + damage->first == bad) ||
           gpu_fail("the scan put the planted byte in the wrong place");
}

static bool try_kernel(struct gpu_painter *painter)
{
    CUdeviceptr buffer;
    if (!gpu_pin_ring(painter) || !GPU_TRY(cuMemAlloc_v2(&buffer, TOTAL)))
        return false;
    CUdeviceptr bad = buffer + MARGIN + BAD_ZONE * ZONE + BAD_OFFSET;
    return GPU_TRY(cuMemsetD8_v2(buffer, 0, TOTAL)) && sweep(painter, REDZONE_PAINT, buffer) &&
           paint_is_right(buffer) && GPU_TRY(cuMemsetD8_v2(bad, TEST_BYTE, 1)) &&
           sweep(painter, REDZONE_SCAN, buffer) && found_only(painter->ring, bad) && paint_is_right(buffer);
}

/* The kernel comes last, because a fault in it would fail every later step. */
void probe_device(int device)
{
    struct gpu_painter painter;
    if (!probe_step("context", gpu_enter(device) && try_plain_memory()))
        return;
    probe_step("guard_pages", try_guard_pages(device));
    probe_step("stream_ordered", try_stream_ordered());
    if (probe_step("load", gpu_load_painter(&painter)))
        probe_step("kernel", try_kernel(&painter));
}
