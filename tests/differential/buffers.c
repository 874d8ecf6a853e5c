/* Allocating and freeing, rightly and wrongly. */
#include <stdio.h>

#include "tests/differential/program.h"

#define MIB ((size_t)1 << 20)
#define TOO_LARGE ((size_t)1 << 40)

struct buffer *buffers_pick(void)
{
    size_t first = program_random(BUFFER_COUNT);
    for (size_t i = first; i < first + BUFFER_COUNT; i++)
        if (program.buffers[i % BUFFER_COUNT].address)
            return &program.buffers[i % BUFFER_COUNT];
    return NULL;
}

CUstream buffers_hand_to(struct buffer *buffer, int stream)
{
    if (buffer->stream != stream) {
        CHECK(cuEventRecord(program.event, program.streams[buffer->stream]));
        CHECK(cuStreamWaitEvent(program.streams[stream], program.event, 0));
        buffer->stream = stream;
    }
    return program.streams[stream];
}

size_t buffers_window_size(const struct buffer *buffer)
{
    return buffer->size < WINDOW ? buffer->size : WINDOW;
}

CUdeviceptr buffers_window(const struct buffer *buffer)
{
    return buffer->address + program_random(2) * (buffer->size - buffers_window_size(buffer));
}

static CUresult allocate(struct buffer *buffer, CUstream stream)
{
    size_t pitch = 0;
    CUresult result;
    switch (buffer->memory) {
    case PLAIN:
        return SHOW(cuMemAlloc(&buffer->address, buffer->size));
    case PITCHED:
        result = SHOW(cuMemAllocPitch(&buffer->address, &pitch, buffer->size % 5000 + 1, 3, 4));
        buffer->size = 3 * pitch;
        return result;
    case DEFAULT_POOL:
        return SHOW(cuMemAllocAsync(&buffer->address, buffer->size, stream));
    case OWN_POOL:
        return SHOW(cuMemAllocFromPoolAsync(&buffer->address, buffer->size, program.own_pool, stream));
    case MANAGED:
        buffer->size = WINDOW;
        return SHOW(cuMemAllocManaged(&buffer->address, buffer->size, CU_MEM_ATTACH_GLOBAL));
    default:
        buffer->size = WINDOW;
        return SHOW(cuMemAllocHost((void **)&buffer->address, buffer->size));
    }
}

/* Few sizes, so that memory is used again. */
void buffers_allocate(struct buffer *buffer, int stream)
{
    *buffer = (struct buffer){.stream = stream};
    buffer->size =
        PICK(1, 100, 100, 512, 1000, 1000, 4096, 70001, MIB, 2 * MIB, 3000000, 40 * MIB, 150 * MIB);
    buffer->memory =
        PICK(PLAIN, PLAIN, PLAIN, PITCHED, DEFAULT_POOL, DEFAULT_POOL, DEFAULT_POOL, OWN_POOL, OWN_POOL);
    if (program_random(20) == 0)
        buffer->memory = PICK(MANAGED, PINNED);
    if (program_random(20) == 0)
        buffer->size = PICK(0, TOO_LARGE);
    if (allocate(buffer, program.streams[stream]) != CUDA_SUCCESS)
        buffer->address = 0;
    if (buffer->address)
        printf(" of %zu, aligned=%d", buffer->size, buffer->address % 256 == 0);
}

void buffers_fill(struct buffer *buffer)
{
    size_t size = buffers_window_size(buffer), value = program_random(256);
    CUstream stream = program.streams[buffer->stream];
    LAUNCH(stream, "fill_bytes", buffer->address, 0, size, value);
    LAUNCH(stream, "fill_bytes", buffer->address, buffer->size - size, size, value);
}

void buffers_release(struct buffer *buffer, int stream)
{
    CUresult result = buffer->memory == PINNED ? SHOW(cuMemFreeHost((void *)buffer->address))
                      : buffer->memory == DEFAULT_POOL || buffer->memory == OWN_POOL
                          ? SHOW(cuMemFreeAsync(buffer->address, program.streams[stream]))
                          : SHOW(cuMemFree(buffer->address));
    if (result == CUDA_SUCCESS)
        buffer->address = 0;
}

void buffers_print(struct buffer *buffer)
{
    unsigned char bytes[2][WINDOW];
    size_t size = buffers_window_size(buffer);
    uint32_t sum = 0;
    CUstream stream = program.streams[buffer->stream];
    CHECK(cuMemcpyAsync((uintptr_t)bytes[0], buffer->address, size, stream));
    CHECK(cuMemcpyAsync((uintptr_t)bytes[1], buffer->address + buffer->size - size, size, stream));
    CHECK(cuStreamSynchronize(stream));
    for (size_t i = 0; i < 2 * size; i++)
        sum = sum * 31 + bytes[i / size][i % size];
    printf(" data=%08x", sum);
}

void buffers_step_allocate(void)
{
    struct buffer *buffer = &program.buffers[program_random(BUFFER_COUNT)];
    if (buffer->address)
        return;
    buffers_allocate(buffer, (int)program_random(STREAM_COUNT));
    if (buffer->address)
        buffers_fill(buffer);
}

/* Either sort of free may be given the other's memory. */
void buffers_step_free(void)
{
    struct buffer *buffer = buffers_pick();
    int stream = (int)program_random(STREAM_COUNT);
    if (!buffer)
        return;
    bool crossed = program_random(8) == 0;
    buffers_hand_to(buffer, stream);
    if (buffer->memory >= MANAGED || (crossed && buffer->memory == DEFAULT_POOL))
        CHECK(cuStreamSynchronize(program.streams[stream]));
    if (crossed && buffer->memory == DEFAULT_POOL)
        SHOW(cuMemFree(buffer->address));
    else if (crossed && buffer->memory == PLAIN)
        SHOW(cuMemFreeAsync(buffer->address, program.streams[stream]));
    else
        buffers_release(buffer, stream);
    buffer->address = 0;
}

/* Nothing is allocated meanwhile, so no other buffer has the address. */
static void use_after_free(struct buffer *buffer, CUstream stream)
{
    struct buffer freed = *buffer;
    buffers_release(buffer, buffer->stream);
    CHECK(cuCtxSynchronize());
    queries_print(&freed, 0);
    SHOW(cuMemsetD8Async(freed.address, 0, 1, stream));
    SHOW(cuMemFree(freed.address));
    SHOW(cuMemFreeAsync(freed.address, stream));
}

static void use_without_context(struct buffer *buffer)
{
    CUcontext stack[2];
    CUdeviceptr other;
    size_t depth = 0;
    CHECK(cuCtxSynchronize());
    for (CUcontext current; cuCtxGetCurrent(&current) == CUDA_SUCCESS && current; depth++)
        CHECK(cuCtxPopCurrent(&stack[depth]));
    SHOW(cuMemAlloc(&other, 1));
    SHOW(cuMemAllocAsync(&other, 1, NULL));
    SHOW(cuMemsetD8(buffer->address, 0, 0));
    queries_print(buffer, 0);
    buffers_release(buffer, program_random(2) ? LEGACY : FIRST);
    while (depth)
        CHECK(cuCtxPushCurrent(stack[--depth]));
}

void buffers_step_misuse(void)
{
    static unsigned char host[WINDOW];
    struct buffer *buffer = buffers_pick();
    if (!buffer || buffer->memory >= MANAGED)
        return;
    CUstream stream = buffers_hand_to(buffer, LEGACY);
    CUdeviceptr last = buffer->address + buffer->size - 1;
    switch (program_random(5)) {
    case 0:
        SHOW(cuMemFree(buffer->address + 1));
        SHOW(cuMemFreeAsync(buffer->address + 1, stream));
        break;
    case 1:
        SHOW(cuMemcpyHtoD(last, host, 2));
        SHOW(cuMemcpyDtoHAsync(host, last, WINDOW, stream));
        SHOW(cuMemsetD8(last, 0, 2));
        SHOW(cuMemsetD32(buffer->address + 1, 0, 1));
        break;
    case 2:
        SHOW(cuMemFreeHost((void *)buffer->address));
        SHOW(cuIpcCloseMemHandle(buffer->address));
        break;
    case 3:
        use_after_free(buffer, stream);
        break;
    default:
        use_without_context(buffer);
    }
}
