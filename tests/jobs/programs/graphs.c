/* graphs HOW WHAT: a graph, made in one of several ways, that fills a buffer between two innocent nodes. Then
 * WHAT is `freed` (before the launch), `overrun`, `slack` (a smaller overrun) or `correct`. */
#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1000,
    SIZE = 4 * WORDS
};

static CUstream stream;
static CUgraphNode filler;

static size_t words(void)
{
    return WORDS + (scenario_has("overrun") ? WORDS : scenario_has("slack"));
}

static CUdeviceptr decoy(void)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, 64));
    return address;
}

static CUdeviceptr target(void)
{
    CUdeviceptr address;
    CHECK(cuMemAllocAsync(&address, SIZE, stream));
    return address;
}

static CUgraph capture(CUdeviceptr buffer)
{
    CUgraph graph;
    CUdeviceptr other = decoy();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(stream, "fill_bytes", other, 0, 64, 1);
    LAUNCH(stream, "fill_words", buffer, 0, words(), 7);
    LAUNCH(stream, "copy_bytes", other, other + 32, 32);
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

#define FILLING(buffer)                                                                                   \
    &(CUDA_KERNEL_NODE_PARAMS)                                                                            \
    {                                                                                                     \
        support_kernel("fill_words"), 1, 1, 1, 1, 1, 1, .kernelParams = PARAMETERS(buffer, 0, words(), 7) \
    }

static CUgraph build(CUdeviceptr buffer)
{
    CUgraph graph;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&filler, graph, NULL, 0, FILLING(buffer)));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

/* A buffer that no graph names any more is soon handed out again. */
static void expect_reuse(CUdeviceptr buffer)
{
    CUdeviceptr next = 0;
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFreeAsync(buffer, stream));
    CHECK(cuStreamSynchronize(stream));
    for (int i = 0; i < 1000 && next != buffer; i++)
        next = target();
    EXPECT(next == buffer);
}

static void launch(CUgraphExec exec, CUdeviceptr buffer)
{
    if (scenario_has("freed"))
        CHECK(cuMemFreeAsync(buffer, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    if (!scenario_has("correct"))
        return;
    support_expect_words(buffer, WORDS, 7);
    CHECK(cuGraphExecDestroy(exec));
    expect_reuse(buffer);
}

static CUdeviceptr start(void)
{
    stream = scenario_stream();
    return target();
}

static void captured(void)
{
    CUdeviceptr buffer = start();
    launch(instantiate(capture(buffer)), buffer);
}

static void built(void)
{
    CUdeviceptr buffer = start();
    launch(instantiate(build(buffer)), buffer);
}

static void nested(void)
{
    CUdeviceptr buffer = start();
    CUgraph outer, inner = capture(buffer);
    CHECK(cuGraphCreate(&outer, 0));
    CHECK(cuGraphAddChildGraphNode(&filler, outer, NULL, 0, inner));
    CHECK(cuGraphDestroy(inner));
    launch(instantiate(outer), buffer);
}

static void updated(void)
{
    CUdeviceptr old = start(), buffer = target();
    CUgraphExec exec = instantiate(capture(old));
    CHECK(cuGraphExecUpdate(exec, capture(buffer), &(CUgraphExecUpdateResultInfo){0}));
    expect_reuse(old);
    launch(exec, buffer);
}

static void node_set(void)
{
    CUdeviceptr old = start(), buffer = target();
    CUgraphExec exec = instantiate(build(old));
    CHECK(cuGraphExecKernelNodeSetParams(exec, filler, FILLING(buffer)));
    expect_reuse(old);
    launch(exec, buffer);
}

static void memset_node(void)
{
    CUdeviceptr buffer = start();
    CUgraph graph;
    CUcontext context;
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuGraphCreate(&graph, 0));
    CUDA_MEMSET_NODE_PARAMS params = {buffer, 0, 7, 4, words(), 1};
    CHECK(cuGraphAddMemsetNode(&filler, graph, NULL, 0, &params, context));
    launch(instantiate(graph), buffer);
}

static void freed_before_instantiation(void)
{
    CUdeviceptr buffer = start();
    CUgraph graph = capture(buffer);
    CHECK(cuMemFreeAsync(buffer, stream));
    CHECK(cuStreamSynchronize(stream));
    target(); /* it would take the freed buffer's place */
    launch(instantiate(graph), buffer);
}

/* Nothing waits for the graph, so its damage is found only at the exit. */
static void destroyed(void)
{
    CUgraphExec exec = instantiate(capture(start()));
    CHECK(cuGraphLaunch(exec, stream));
    while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY)
        continue;
    CHECK(cuGraphExecDestroy(exec));
}

SCENARIOS(SCENARIO(captured), SCENARIO(built), SCENARIO(nested), SCENARIO(updated), SCENARIO(node_set),
          SCENARIO(memset_node), SCENARIO(freed_before_instantiation), SCENARIO(destroyed))
