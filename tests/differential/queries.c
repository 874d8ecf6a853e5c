/* Questions about a buffer. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/differential/program.h"

enum {
    ATTRIBUTES_ASKED = 23, /* one before the first, and one past the last */
    UNWRITTEN = 0xaa
};

static bool is_in_mapping(CUdeviceptr address)
{
    CUdeviceptr base = 0;
    size_t size = 0;
    cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, address);
    cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, address);
    return address - base < size;
}

static bool is_id_of_another(const struct buffer *buffer, uint64_t id)
{
    bool found = false;
    for (const struct buffer *other = program.buffers; other < program.buffers + BUFFER_COUNT; other++) {
        uint64_t other_id = 0;
        if (other->address && other->address != buffer->address)
            cuPointerGetAttribute(&other_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, other->address);
        found |= other_id == id;
    }
    return found;
}

/* Addresses, handles and ids are given by what they mean. Other values show how many bytes were written. */
static void print_value(const struct buffer *buffer, CUdeviceptr address, CUpointer_attribute attribute,
                        uint64_t value)
{
    uint64_t unwritten;
    memset(&unwritten, UNWRITTEN, sizeof unwritten);
    if (!value || value == unwritten)
        fputs(value ? "-" : "0", stdout);
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
        fputs(value == (uintptr_t)program.context ? "ours" : "other", stdout);
    else if (attribute == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)
        fputs(value == (uintptr_t)program.own_pool       ? "own"
              : value == (uintptr_t)program.default_pool ? "default"
                                                         : "other",
              stdout);
    else if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID)
        fputs(is_id_of_another(buffer, value) ? "shared" : "unique", stdout);
    else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID)
        fputs("some", stdout);
    else if (attribute == CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR ||
             attribute == CU_POINTER_ATTRIBUTE_MAPPING_SIZE)
        fputs(is_in_mapping(address) ? "around" : "elsewhere", stdout);
    else if (value - buffer->address <= buffer->size)
        printf("+%" PRIu64, (uint64_t)(value - buffer->address));
    else if (value >> 32 == unwritten >> 32)
        printf("%" PRId32 "i", (int32_t)value);
    else
        printf("%" PRIu64, value);
}

static void print_attributes(const struct buffer *buffer, CUdeviceptr address, bool several)
{
    for (CUpointer_attribute attribute = 0; (int)attribute < ATTRIBUTES_ASKED; attribute++) {
        uint64_t value[2];
        memset(value, UNWRITTEN, sizeof value);
        CUresult result = several ? cuPointerGetAttributes(1, &attribute, (void *[]){value}, address)
                                  : cuPointerGetAttribute(value, attribute, address);
        printf(" %d:", attribute);
        if (result == CUDA_SUCCESS)
            print_value(buffer, address, attribute, *value);
        else
            printf("E%d", result);
    }
}

void queries_print(const struct buffer *buffer, size_t offset)
{
    CUdeviceptr start;
    size_t size;
    printf(" memory %d at %zu:", buffer->memory, offset);
    print_attributes(buffer, buffer->address + offset, true);
    if (program_random(3) == 0)
        print_attributes(buffer, buffer->address + offset, false);
    if (SHOW(cuMemGetAddressRange(&start, &size, buffer->address + offset)) == CUDA_SUCCESS)
        printf(" %lld+%zu", (long long)(start - buffer->address), size);
}

/* The end of a buffer is asked about only where no neighbour can start. */
void queries_step_attributes(void)
{
    const struct buffer *buffer = buffers_pick();
    if (buffer)
        queries_print(buffer,
                      PICK(0, buffer->size / 2, buffer->size - 1, buffer->size % 512 ? buffer->size : 0));
}

static void print_own_pool(void)
{
    cuuint64_t used, most_used, reserved;
    CHECK(cuMemPoolGetAttribute(program.own_pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    CHECK(cuMemPoolGetAttribute(program.own_pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &most_used));
    CHECK(cuMemPoolGetAttribute(program.own_pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
    printf(" used=%" PRIu64 " most=%" PRIu64 " reserved_enough=%d", used, most_used, reserved >= used);
    SHOW(cuMemPoolTrimTo(program.own_pool, 0));
}

/* None of these is hooked. */
static void ask_what_only_suits_other_memory(CUdeviceptr address)
{
    CUmemLocation device = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
    CUdeviceptr mapped;
    unsigned value;
    SHOW(cuMemHostGetFlags(&value, (void *)address));
    SHOW(cuMemHostGetDevicePointer(&mapped, (void *)address, 0));
    SHOW(cuMemAdvise(address, 1, CU_MEM_ADVISE_SET_READ_MOSTLY, device));
    SHOW(cuMemPrefetchAsync(address, 1, device, 0, program.streams[FIRST]));
    SHOW(cuStreamAttachMemAsync(program.streams[FIRST], address, 0, CU_MEM_ATTACH_SINGLE));
}

void queries_step_others(void)
{
    const struct buffer *buffer = buffers_pick();
    CUmemGenericAllocationHandle pages;
    CUipcMemHandle handle;
    CUdeviceptr opened;
    unsigned long long access;
    print_own_pool();
    if (!buffer || buffer->memory >= MANAGED)
        return;
    SHOW(cuMemRetainAllocationHandle(&pages, (void *)buffer->address));
    if (SHOW(cuMemGetAccess(&access, &(CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0},
                            buffer->address)) == CUDA_SUCCESS)
        printf(" %llu", access);
    ask_what_only_suits_other_memory(buffer->address);
    SHOW(cuPointerSetAttribute(&(uint64_t){1}, CU_POINTER_ATTRIBUTE_BUFFER_ID, buffer->address));
    if (SHOW(cuIpcGetMemHandle(&handle, buffer->address)) == CUDA_SUCCESS)
        SHOW(cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
}

void queries_step_sync_memops(void)
{
    const struct buffer *buffer = buffers_pick();
    unsigned on = program_random(4) != 0;
    if (buffer && buffer->memory < MANAGED)
        SHOW(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, buffer->address));
}
