/* A capture in each mode, with a call in it that the mode may forbid. */
#include <stdio.h>

#include "tests/differential/program.h"

/* `written` is the graph's buffer. Returns a new buffer that has yet to be filled, or NULL. */
static struct buffer *call_beside(int captured, const struct buffer *written)
{
    struct buffer *buffer = &program.buffers[program_random(BUFFER_COUNT)];
    int stream = (int)program_random(STREAM_COUNT);
    if (buffer == written || (buffer->address && buffer->memory >= MANAGED))
        return NULL;
    if (!buffer->address && stream != captured) {
        buffers_allocate(buffer, stream);
        return buffer->address ? buffer : NULL;
    }
    if (buffer->address && program_random(4))
        buffers_release(buffer, stream);
    else if (buffer->address)
        SHOW(cuPointerSetAttribute(&(unsigned){0}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, buffer->address));
    return NULL;
}

static void capture_work(CUstream stream, const struct buffer *buffer)
{
    CUdeviceptr temporary, to = buffers_window(buffer);
    size_t size = buffers_window_size(buffer), value = program_random(256);
    if (program_random(3)) {
        LAUNCH(stream, "fill_bytes", to, 0, size, value);
    } else {
        CHECK(cuMemAllocAsync(&temporary, size, stream));
        LAUNCH(stream, "fill_bytes", temporary, 0, size, value);
        LAUNCH(stream, "copy_bytes", to, temporary, size);
        CHECK(cuMemFreeAsync(temporary, stream));
    }
    if (program_random(4) == 0)
        CHECK(cuEventRecordWithFlags(program.event, stream, CU_EVENT_RECORD_EXTERNAL));
}

static void launch_and_destroy(CUgraph graph, struct buffer *buffer)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    for (size_t launches = program_random(3); launches; launches--)
        SHOW(cuGraphLaunch(exec, buffers_hand_to(buffer, (int)program_random(STREAM_COUNT))));
    CHECK(cuGraphExecDestroy(exec));
}

void captures_step(void)
{
    struct buffer *written = buffers_pick();
    int stream = PER_THREAD + (int)program_random(STREAM_COUNT - PER_THREAD);
    CUstreamCaptureMode mode = program_random(3), thread_mode = program_random(3);
    CUgraph graph;
    if (!written)
        return;
    printf(" capture of stream %d in modes %d and %d:", stream, mode, thread_mode);
    CHECK(cuCtxSynchronize());
    CHECK(cuThreadExchangeStreamCaptureMode(&thread_mode));
    CHECK(cuStreamBeginCapture(program.streams[stream], mode));
    capture_work(program.streams[stream], written);
    struct buffer *made = program_random(3) ? call_beside(stream, written) : NULL;
    CUresult result = SHOW(cuStreamEndCapture(program.streams[stream], &graph));
    CHECK(cuThreadExchangeStreamCaptureMode(&thread_mode));
    if (made)
        buffers_fill(made);
    if (result == CUDA_SUCCESS)
        launch_and_destroy(graph, written);
}
