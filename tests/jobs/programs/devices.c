/* Memory of device 0 in work on device 4. With the argument `pool`, it is from the default pool. */
#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1000,
    SIZE = 4 * WORDS
};

static CUcontext home, away;
static CUdevice away_device;

/* Leaves the other device current. */
static void open_devices(void)
{
    CHECK(cuCtxGetCurrent(&home));
    away_device = support_other_device();
    away = support_use_device(away_device);
}

static CUdeviceptr allocate_in(CUcontext context, uint32_t value)
{
    CUdeviceptr buffer;
    CHECK(cuCtxPushCurrent(context));
    CHECK(scenario_has("pool") ? cuMemAllocAsync(&buffer, SIZE, NULL) : cuMemAlloc(&buffer, SIZE));
    CHECK(cuMemsetD32(buffer, value, WORDS));
    CHECK(cuCtxSynchronize());
    CHECK(cuCtxPopCurrent(&context));
    return buffer;
}

static void free_in(CUcontext context, CUdeviceptr buffer)
{
    CHECK(cuCtxSynchronize());
    CHECK(cuCtxPushCurrent(context));
    CHECK(scenario_has("pool") ? cuMemFreeAsync(buffer, NULL) : cuMemFree(buffer));
    CHECK(cuCtxSynchronize());
    CHECK(cuCtxPopCurrent(&context));
}

static void set_access(bool allowed)
{
    CUmemoryPool pool;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = away_device},
                              allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    if (scenario_has("pool"))
        CHECK(cuMemPoolSetAccess(pool, &access, 1));
    else
        CHECK(allowed ? cuCtxEnablePeerAccess(home, 0) : cuCtxDisablePeerAccess(home));
}

/* With the argument `peers`, the contexts are peers, which does nothing for a pool. */
static CUdeviceptr out_of_reach(void)
{
    open_devices();
    if (scenario_has("peers"))
        CHECK(cuCtxEnablePeerAccess(home, 0));
    return allocate_in(home, 1);
}

static void launch(void)
{
    CUdeviceptr buffer = out_of_reach();
    LAUNCH(NULL, "fill_words", buffer, 0, WORDS, 7);
}

static void set(void)
{
    CUdeviceptr buffer = out_of_reach();
    CHECK(cuMemsetD32Async(buffer, 7, WORDS, scenario_stream()));
}

static void graph(void)
{
    CUdeviceptr buffer = out_of_reach(), near = allocate_in(away, 0);
    CUstream stream = scenario_stream();
    CUgraph captured;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(stream, "fill_words", near, 0, WORDS, 7);
    LAUNCH(stream, "copy_bytes", near, buffer, SIZE);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiate(&exec, captured, 0));
    CHECK(cuGraphLaunch(exec, stream));
}

static void access_withdrawn(void)
{
    CUdeviceptr buffer = out_of_reach();
    set_access(true);
    set_access(false);
    LAUNCH(NULL, "fill_words", buffer, 0, WORDS, 7);
}

/* Buffers from before the access was given, from after it, and in a slot that was cached meanwhile. */
static void access_given(void)
{
    CUdeviceptr buffers[3] = {out_of_reach()};
    for (int i = 0; i < 20; i++)
        free_in(home, allocate_in(home, 0));
    set_access(true);
    buffers[1] = allocate_in(home, 0);
    buffers[2] = allocate_in(home, 0);
    for (uint32_t i = 0; i < 3; i++) {
        LAUNCH(NULL, "fill_words", buffers[i], 0, WORDS + (i == 2 && scenario_has("slack")), i);
        support_expect_words(buffers[i], WORDS, i);
        free_in(home, buffers[i]);
    }
}

static CUDA_MEMCPY2D plane_between(CUdeviceptr to, CUdeviceptr from)
{
    return (CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = from,
                           .srcPitch = SIZE / 2,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .dstPitch = SIZE / 2,
                           .WidthInBytes = SIZE / 2,
                           .Height = 2};
}

static void copy_across(int way, CUdeviceptr to, CUdeviceptr from)
{
    CUstream stream = scenario_stream();
    CUDA_MEMCPY2D plane = plane_between(to, from);
    switch (way) {
    case 0:
        CHECK(cuMemcpy(to, from, SIZE));
        break;
    case 1:
        CHECK(cuMemcpyDtoDAsync(to, from, SIZE, stream));
        break;
    case 2:
        CHECK(cuMemcpyPeerAsync(to, away, from, home, SIZE, stream));
        break;
    case 3:
        CHECK(cuMemcpy2D(&plane));
        break;
    case 4:
        CHECK(cuMemcpy2DAsync(&plane, stream));
        break;
    default: {
        uint32_t host[WORDS];
        CHECK(cuMemcpyDtoH(host, from, SIZE));
        CHECK(cuMemcpyHtoD(to, host, SIZE));
    }
    }
}

/* The driver carries these out with no peer access, unless the memory is a pool's. */
static void copies(void)
{
    open_devices();
    if (scenario_has("access"))
        set_access(true);
    for (int way = 0; way < 6; way++) {
        CUdeviceptr from = allocate_in(home, 10 + way), to = allocate_in(away, 0);
        copy_across(way, to, from);
        support_expect_words(to, WORDS, 10 + way);
    }
}

/* The middle of each row of a box, into a box that is packed. */
static CUDA_MEMCPY3D box_between(CUdeviceptr to, CUdeviceptr from)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = from,
                           .srcXInBytes = 40,
                           .srcY = 1,
                           .srcPitch = 200,
                           .srcHeight = 5,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = to,
                           .dstPitch = 100,
                           .dstHeight = 4,
                           .WidthInBytes = 100,
                           .Height = 4,
                           .Depth = 4};
}

static CUgraphNode add_box(CUgraph graph, const CUgraphNode *after, size_t count, CUdeviceptr to,
                           CUdeviceptr from)
{
    CUgraphNode node;
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEMCPY};
    params.memcpy.copyCtx = away;
    params.memcpy.copyParams = box_between(to, from);
    CHECK(scenario_has("general")
              ? cuGraphAddNode(&node, graph, after, NULL, count, &params)
              : cuGraphAddMemcpyNode(&node, graph, after, count, &params.memcpy.copyParams, away));
    return node;
}

enum {
    GRAPH_WAYS = 6,
    FIRST_BOX_WAY = 4
};

static void capture_across(int way, CUdeviceptr to, CUdeviceptr from, CUstream stream)
{
    CUDA_MEMCPY3D box = box_between(to, from);
    CUDA_MEMCPY2D plane = plane_between(to, from);
    CUstreamCaptureStatus status;
    CUgraph graph;
    const CUgraphNode *after;
    size_t count;
    if (way == 0)
        CHECK(cuMemcpyPeerAsync(to, away, from, home, SIZE, stream));
    else if (way == 1)
        CHECK(cuMemcpyAsync(to, from, SIZE, stream));
    else if (way == 2)
        CHECK(cuMemcpyDtoDAsync(to, from, SIZE, stream));
    else if (way == 3)
        CHECK(cuMemcpy2DAsync(&plane, stream));
    else if (way == 4)
        CHECK(cuMemcpy3DAsync(&box, stream));
    else {
        CHECK(cuStreamGetCaptureInfo(stream, &status, NULL, &graph, &after, NULL, &count));
        CUgraphNode node = add_box(graph, after, count, to, from);
        CHECK(cuStreamUpdateCaptureDependencies(stream, &node, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    }
}

/* A graph on the other device copies a buffer home and back between two kernels, and outlives its template.
 * With `freed`, the buffer at home has gone before the last launch. */
static void graph_copies(void)
{
    uint32_t words[WORDS];
    open_devices();
    if (scenario_has("access"))
        set_access(true);
    for (int way = 0; way < (scenario_has("peer_call") ? 1 : GRAPH_WAYS); way++) {
        CUdeviceptr input = allocate_in(away, 0), near = allocate_in(away, 0), far = allocate_in(home, 0),
                    back = allocate_in(away, 0), output = allocate_in(away, 0);
        CUstream stream = scenario_stream();
        CUgraph captured;
        CUgraphExec exec;
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        LAUNCH(stream, "copy_bytes", near, input, SIZE);
        capture_across(way < FIRST_BOX_WAY ? way : 1, far, near, stream);
        capture_across(way, back, far, stream);
        LAUNCH(stream, "copy_bytes", output, back, SIZE);
        CHECK(cuStreamEndCapture(stream, &captured));
        CHECK(cuGraphInstantiate(&exec, captured, 0));
        CHECK(cuGraphDestroy(captured));
        for (uint32_t round = 1; round <= 3; round++) {
            for (uint32_t i = 0; i < WORDS; i++)
                words[i] = round * WORDS + i;
            CHECK(cuMemcpyHtoD(input, words, SIZE));
            CHECK(cuCtxSynchronize());
            if (round == 3 && way == 1 && scenario_has("freed"))
                free_in(home, far);
            CHECK(cuGraphLaunch(exec, stream));
            CHECK(cuStreamSynchronize(stream));
            CHECK(cuMemcpyDtoH(words, output, SIZE));
            for (uint32_t i = 0; i < WORDS && way < FIRST_BOX_WAY; i++)
                EXPECT(words[i] == round * WORDS + i);
            for (uint32_t i = 0; i < WORDS && way >= FIRST_BOX_WAY; i++)
                EXPECT(words[i] ==
                       (i < 400 ? round * WORDS + i / 100 * 250 + i / 25 % 4 * 50 + 60 + i % 25 : 0));
        }
    }
}

/* With `within`, the node starts as a copy on one device; with `exec`, the change is to the executable graph.
 */
static void graph_copy_changed(void)
{
    open_devices();
    CUdeviceptr near = allocate_in(away, 0), first = allocate_in(scenario_has("within") ? away : home, 1);
    CUDA_MEMCPY3D box = box_between(near, allocate_in(home, 2));
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuGraphCreate(&graph, 0));
    CUgraphNode node = add_box(graph, NULL, 0, near, first);
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(scenario_has("exec") ? cuGraphExecMemcpyNodeSetParams(exec, node, &box, away)
                               : cuGraphMemcpyNodeSetParams(node, &box));
}

static void stream_decides(void)
{
    CUstream stream = scenario_stream();
    CUfunction kernel = support_kernel("fill_words");
    CUdeviceptr buffer = out_of_reach();
    CUstream used = scenario_has("correct") ? stream : NULL;
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, used, PARAMETERS(buffer, 0, WORDS, 7), NULL));
    CHECK(cuStreamSynchronize(stream));
}

static void two_contexts_on_one_device(void)
{
    CUcontext second;
    CHECK(cuCtxGetCurrent(&home));
    CUdeviceptr buffer = allocate_in(home, 1);
    CHECK(cuCtxCreate(&second, NULL, 0, 0));
    support_load_kernels();
    LAUNCH(NULL, "sleep_for", 20);
    LAUNCH(NULL, "fill_words", buffer, 0, WORDS, 7);
    CHECK(cuMemFree(buffer));
}

static void destroyed_stream(void)
{
    CUstream stream = scenario_stream();
    LAUNCH(stream, "do_nothing", 0);
    CHECK(cuStreamDestroy(stream));
    LAUNCH(stream, "sleep_for", 0);
}

static void destroyed_context(void)
{
    CUcontext context;
    CHECK(cuCtxCreate(&context, NULL, 0, 0));
    CUstream stream = scenario_stream();
    CUdeviceptr buffer = allocate_in(context, 0);
    CHECK(cuMemsetD8Async(buffer, 0, 1, stream));
    CHECK(cuCtxDestroy(context));
    CHECK(cuMemsetD8Async(buffer, 1, 1, stream));
}

static void memory_of_destroyed_context(void)
{
    CUcontext context;
    CHECK(cuCtxCreate(&context, NULL, 0, 0));
    CUdeviceptr buffer = allocate_in(context, 0);
    CHECK(cuCtxDestroy(context));
    LAUNCH(NULL, "fill_words", buffer, 0, WORDS, 7);
}

SCENARIOS(SCENARIO(launch), SCENARIO(set), SCENARIO(graph), SCENARIO(access_withdrawn),
          SCENARIO(access_given), SCENARIO(copies), SCENARIO(graph_copies), SCENARIO(graph_copy_changed),
          SCENARIO(stream_decides), SCENARIO(two_contexts_on_one_device), SCENARIO(destroyed_stream),
          SCENARIO(destroyed_context), SCENARIO(memory_of_destroyed_context))
