/* Work on the buffers, and waiting for it. Each step makes its random choices one statement at a time, since
 * C leaves the order of arguments open. */
#include <string.h>

#include "tests/differential/program.h"

void work_step_write(void)
{
    unsigned char host[WINDOW];
    struct buffer *buffer = buffers_pick();
    if (!buffer)
        return;
    size_t how = program_random(6), size = 1 + program_random(buffers_window_size(buffer));
    unsigned char value = (unsigned char)program_random(256);
    CUdeviceptr to = buffers_window(buffer);
    CUstream stream = buffers_hand_to(buffer, how < 3 ? LEGACY : (int)program_random(STREAM_COUNT));
    bool in_pool = buffer->memory == DEFAULT_POOL || buffer->memory == OWN_POOL; /* docs/differences.md */
    memset(host, value, size);
    if (how == 0)
        SHOW(cuMemsetD8(to, value, size));
    else if (how == 1)
        SHOW(cuMemsetD2D8(to, size, value, size, 1));
    else if (how == 2)
        SHOW(cuMemcpy(to, (uintptr_t)host, size));
    else if (how == 3)
        SHOW(cuMemsetD8Async(to, value, size, stream));
    else if (how == 4 && size >= 8 && !in_pool)
        SHOW(cuStreamWriteValue32(stream, to + (0 - to) % 4, value, 0));
    else
        LAUNCH(stream, "fill_bytes", to, 0, size, value);
}

void work_step_copy(void)
{
    struct buffer *target = buffers_pick(), *source = buffers_pick();
    if (target == source || target->memory >= MANAGED || source->memory >= MANAGED)
        return;
    size_t how = program_random(4), size = buffers_window_size(target->size < source->size ? target : source);
    CUdeviceptr to = buffers_window(target), from = buffers_window(source);
    CUstream stream = buffers_hand_to(target, how < 2 ? LEGACY : (int)program_random(STREAM_COUNT));
    buffers_hand_to(source, target->stream);
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = from,
                           .srcPitch = size,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = to,
                           .dstPitch = size,
                           .WidthInBytes = size,
                           .Height = 1};
    if (how == 0)
        SHOW(cuMemcpyDtoD(to, from, size));
    else if (how == 1)
        SHOW(cuMemcpy2DUnaligned(&plane));
    else if (how == 2)
        SHOW(cuMemcpyAsync(to, from, size, stream));
    else
        LAUNCH(stream, "copy_bytes", to, from, size);
}

void work_step_read(void)
{
    struct buffer *buffer = buffers_pick();
    if (buffer)
        buffers_print(buffer);
}

/* Gives a buffer that is reused too early the time to show it. */
void work_step_delay(void)
{
    CUstream stream = program.streams[program_random(STREAM_COUNT)];
    LAUNCH_GRID(stream, 1, 1, "sleep_for", 2);
}

void work_step_wait(void)
{
    CUstream stream = program.streams[program_random(STREAM_COUNT)];
    size_t how = program_random(3);
    if (how == 0) {
        SHOW(cuStreamSynchronize(stream));
    } else if (how == 1) {
        CHECK(cuEventRecord(program.event, stream));
        SHOW(cuEventSynchronize(program.event));
    } else {
        SHOW(cuCtxSynchronize());
    }
}

/* Its work goes on. */
void work_step_replace_stream(void)
{
    for (struct buffer *buffer = program.buffers; buffer < program.buffers + BUFFER_COUNT; buffer++)
        if (buffer->address && buffer->stream == SECOND)
            buffers_hand_to(buffer, FIRST);
    SHOW(cuStreamDestroy(program.streams[SECOND]));
    SHOW(cuStreamCreate(&program.streams[SECOND], CU_STREAM_NON_BLOCKING));
}
