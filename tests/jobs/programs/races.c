/* Races between streams, and between the host and a copy; and what looks like one but is not. */
#include <string.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

enum {
    SLOW = 400, /* milliseconds */
    SAFE_STEPS = 5000,
    RACING_STEPS = 252 /* one more than the widest gap between two watched copies */
};

/* The argument says what orders the streams, if anything does, and what else is wrong. */
static void stale_index(void)
{
    CUstream writer = scenario_has("legacy") ? NULL : scenario_stream(), reader = scenario_stream();
    CUdeviceptr picks, values, result, spare;
    if (scenario_has("legacy"))
        CHECK(cuStreamCreate(&reader, CU_STREAM_DEFAULT));
    CHECK(cuMemAlloc(&picks, 256));
    CHECK(cuMemAlloc(&values, 4096));
    CHECK(cuMemAlloc(&result, 4));
    CHECK(cuMemAlloc(&spare, 256));
    CHECK(cuMemsetD32(picks, scenario_has("near") ? 1024 : 1 << 30, 64));
    LAUNCH(writer, "fill_words", result, 0, 1, 0); /* loading a kernel may wait for the device */
    LAUNCH(writer, "gather_word", result, 0, values, result);
    CHECK(cuMemsetD32Async(result, 0, 1, writer));
    LAUNCH(writer, "assert_below", result, 1);
    CHECK(cuCtxSynchronize());
    LAUNCH(writer, "sleep_for", SLOW);
    if (scenario_has("only_read"))
        CHECK(cuMemcpyDtoDAsync(spare, picks, 256, writer));
    else
        LAUNCH(writer, "fill_words", picks, 0, scenario_has("wild") ? 0 : 64, 3);
    if (scenario_has("ordered"))
        scenario_order(writer, reader);
    if (scenario_has("asserts"))
        LAUNCH(reader, "assert_below", picks, 1024);
    else
        LAUNCH(reader, "gather_word", picks, 0, values, result);
}

static void fill_on_host(void *staging)
{
    usleep(SLOW * 1000);
    memset(staging, 1, 64);
}

static CUgraphExec graph_that_writes(CUstream stream, uint8_t *staging, CUdeviceptr source)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(stream, "sleep_for", SLOW / 4);
    if (staging)
        CHECK(cuMemcpyDtoHAsync(staging, source, 64, stream));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static size_t staging_size(void)
{
    return scenario_has("large") ? 8 * MIB : 32 * KIB;
}

static uint8_t *staging_buffer(void)
{
    static _Alignas(4096) uint8_t own[32 * KIB];
    uint8_t *staging = own;
    if (scenario_has("registered"))
        CHECK(cuMemHostRegister(own, sizeof own, 0));
    else
        CHECK(cuMemAllocHost((void **)&staging, staging_size()));
    return memset(staging, 0, staging_size());
}

static void refilled(void)
{
    CUstream stream = scenario_stream();
    uint8_t *staging = staging_buffer(), *other = NULL;
    CUdeviceptr input;
    CHECK(cuMemAlloc(&input, staging_size()));
    CHECK(cuMemAllocHost((void **)&other, 64));
    if (scenario_has("graph"))
        CHECK(cuGraphLaunch(graph_that_writes(stream, other, input), stream));
    LAUNCH(stream, "sleep_for", SLOW);
    CHECK(cuMemcpyDtoHAsync(other, input, 64, stream));
    CHECK(cuMemcpyHtoDAsync(input, staging, staging_size() - (scenario_has("beside") ? 64 : 0), stream));
    if (scenario_has("waited"))
        CHECK(cuStreamSynchronize(stream));
    staging[staging_size() - 1] = !scenario_has("same");
    while (scenario_has("polled") && cuStreamQuery(stream) == CUDA_ERROR_NOT_READY)
        usleep(1000);
    if (scenario_has("again"))
        CHECK(cuMemcpyAsync(input, (uintptr_t)staging, staging_size(), stream));
}

/* One line copies safely for a long time, and only then does the job stop waiting for it. */
static void refilled_late(void)
{
    CUstream stream = scenario_stream();
    uint8_t *staging = staging_buffer();
    CUdeviceptr input;
    CHECK(cuMemAlloc(&input, 64));
    for (int step = 0; step < SAFE_STEPS + RACING_STEPS; step++) {
        if (step <= SAFE_STEPS)
            CHECK(cuStreamSynchronize(stream));
        if (step == SAFE_STEPS)
            LAUNCH(stream, "sleep_for", SLOW);
        memcpy(staging, &step, sizeof step);
        CHECK(cuMemcpyHtoDAsync(input, staging, 64, stream));
    }
}

/* Earlier work writes the bytes while the copy is queued, and the copy stays queued for long after. */
static void written_in_order(void)
{
    CUstream stream = scenario_stream(), writer = scenario_has("other_stream") ? scenario_stream() : stream;
    uint8_t *staging = staging_buffer();
    CUdeviceptr source, input;
    CHECK(cuMemAlloc(&source, 64));
    CHECK(cuMemAlloc(&input, 64));
    CHECK(cuMemsetD8(source, 1, 64));
    CHECK(cuCtxSynchronize());
    LAUNCH(writer, "sleep_for", SLOW / 4);
    if (scenario_has("kernel"))
        LAUNCH(writer, "fill_bytes", (uintptr_t)staging, 0, 64, 1);
    else if (scenario_has("function"))
        CHECK(cuLaunchHostFunc(writer, fill_on_host, staging));
    else if (scenario_has("graph"))
        CHECK(cuGraphLaunch(graph_that_writes(scenario_stream(), staging, source), writer));
    else if (scenario_has("word"))
        CHECK(cuStreamWriteValue32(writer, (uintptr_t)staging, 1, 0));
    else
        CHECK(cuMemcpyDtoHAsync(staging, source, 64, writer));
    scenario_order(writer, stream);
    LAUNCH(stream, "sleep_for", SLOW);
    CHECK(cuMemcpyHtoDAsync(input, staging, 64, stream));
    scenario_wait_for((void *)staging);
    EXPECT(support_read(input, 1) == 1);
}

/* The host fills the buffer after queueing the copy, and only then lets the stream go on. */
static void gated(void)
{
    CUstream stream = scenario_stream();
    uint8_t *staging = staging_buffer();
    uint32_t *flag;
    CUdeviceptr input;
    CHECK(cuMemAlloc(&input, 64));
    CHECK(cuMemAllocHost((void **)&flag, sizeof *flag));
    *flag = 0;
    LAUNCH(stream, "sleep_for", 1);
    if (scenario_has("kernel"))
        LAUNCH(stream, "spin_until", (uintptr_t)flag);
    else
        CHECK(cuStreamWaitValue32(stream, (uintptr_t)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    LAUNCH(stream, "sleep_for", SLOW);
    CHECK(cuMemcpyHtoDAsync(input, staging, 64, stream));
    *staging = 1;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    EXPECT(support_read(input, 1) == 1);
}

static void captured(void)
{
    CUstream stream = scenario_stream();
    uint8_t *staging = staging_buffer();
    CUdeviceptr input;
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuMemAlloc(&input, 64));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemcpyHtoDAsync(input, staging, 64, stream));
    *staging = 1;
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream));
    EXPECT(support_read(input, 1) == 1);
}

SCENARIOS(SCENARIO(stale_index), SCENARIO(refilled), SCENARIO(refilled_late), SCENARIO(written_in_order),
          SCENARIO(gated), SCENARIO(captured))
