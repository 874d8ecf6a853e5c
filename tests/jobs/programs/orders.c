/* Order that cufence must not assume, and work that it must not overlook. */
#define CUDA_ENABLE_DEPRECATED
#include <unistd.h>

#include "tests/driver/green.h"
#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1024,
    SIZE = WORDS * 4,
    OTHERS = 8
};

static CUevent new_event(void)
{
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    return event;
}

static CUgraphExec graph_that_records(CUevent event, CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode node;
    bool later = scenario_has("set");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CHECK(cuEventRecordWithFlags(later ? new_event() : event, stream, CU_EVENT_RECORD_EXTERNAL));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphGetNodes(graph, &node, &(size_t){1}));
    if (later)
        CHECK(cuGraphExecEventRecordNodeSetEvent(exec, node, event));
    return exec;
}

/* A graph records the event again, so a wait for it says nothing of the held stream. Its late write must not
 * land in a buffer that has been given to another. */
static void event_in_graph(void)
{
    CUstream held = scenario_stream(), other = scenario_stream();
    CUevent event = new_event();
    CUgraphExec exec = graph_that_records(event, other);
    CUdeviceptr written, others[OTHERS];
    scenario_hold(held);
    CHECK(cuMemAllocAsync(&written, SIZE, held));
    LAUNCH(held, "fill_words", written, 0, WORDS, 7);
    CHECK(cuMemFreeAsync(written, held));
    CHECK(cuEventRecord(event, held));
    CHECK(cuGraphLaunch(exec, other));
    CHECK(cuEventSynchronize(event));
    for (int i = 0; i < OTHERS; i++) {
        CHECK(cuMemAllocAsync(&others[i], SIZE, other));
        LAUNCH(other, "fill_words", others[i], 0, WORDS, 1);
    }
    CHECK(cuStreamSynchronize(other));
    scenario_release();
    for (int i = 0; i < OTHERS; i++)
        support_expect_words(others[i], WORDS, 1);
}

static CUgraph add_body(CUgraph graph)
{
    CUgraphNode node;
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                .conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1}};
    CHECK(cuCtxGetCurrent(&params.conditional.ctx));
    CHECK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, params.conditional.ctx, 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    CHECK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params));
    return params.conditional.phGraph_out[0];
}

static void conditional_body(void)
{
    CUstream stream = scenario_stream();
    CUgraph graph;
    CUgraphExec exec;
    CUdeviceptr input, bystander;
    CHECK(cuMemAllocAsync(&input, SIZE, stream));
    CHECK(cuGraphCreate(&graph, 0));
    CUgraph body = scenario_has("nested") ? add_body(add_body(graph)) : add_body(graph);
    CHECK(cuStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_RELAXED));
    LAUNCH(stream, "fill_words", input, 0, WORDS + scenario_has("overrun"), 7);
    CHECK(cuStreamEndCapture(stream, &body));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    if (scenario_has("freed"))
        CHECK(cuMemFreeAsync(input, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemAllocAsync(&bystander, SIZE, stream));
    LAUNCH(stream, "fill_words", bystander, 0, WORDS, 1);
    CHECK(cuGraphLaunch(exec, stream));
    support_expect_words(bystander, WORDS, 1);
}

static void deprecated_launch(void)
{
    CUfunction guilty = support_kernel("trap_now");
    scenario_hold(NULL);
    CHECK(cuFuncSetBlockShape(guilty, 1, 1, 1));
    CHECK(cuLaunchGrid(guilty, 1, 1));
    LAUNCH(NULL, "do_nothing", 0);
    scenario_release();
}

/* Memory and work outlast the green context that they came from. */
static void green_contexts(void)
{
    for (int round = 0; round < 4; round++) {
        CUgreenCtx green = green_create();
        CUcontext context;
        CUstream stream;
        CUdeviceptr kept, passing;
        CHECK(cuCtxFromGreenCtx(&context, green));
        CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
        CHECK(cuCtxPushCurrent(context));
        CHECK(cuMemAlloc(&kept, SIZE));
        CHECK(cuCtxPopCurrent(&context));
        scenario_hold(stream);
        for (size_t words = 1; words < 20; words++) {
            CHECK(cuMemAllocAsync(&passing, 4 * words, stream));
            LAUNCH(stream, "fill_words", passing, 0, words, 1);
            CHECK(cuMemFreeAsync(passing, stream));
        }
        LAUNCH(stream, "fill_words", kept, 0, WORDS + (round == 3 && scenario_has("overrun")), 7);
        CHECK(cuStreamDestroy(stream));
        CHECK(cuGreenCtxDestroy(green));
        scenario_release();
        support_expect_words(kept, WORDS, 7);
        CHECK(cuMemFree(kept));
    }
}

/* Each stream's buffer must come free for the next, or else the budget for guards is soon spent. */
static void short_lived_streams(void)
{
    CUdeviceptr buffer;
    uint32_t *done; /* it keeps the host in step with the device, in a way that cufence cannot see */
    CHECK(cuMemAllocHost((void **)&done, sizeof *done));
    *done = 0;
    for (uint32_t i = 1; i <= 3000; i++) {
        CUstream stream = scenario_stream();
        CHECK(cuMemAllocAsync(&buffer, 4000, stream));
        LAUNCH(stream, "fill_words", buffer, 0, 1000, 1);
        CHECK(cuMemFreeAsync(buffer, stream));
        CHECK(cuStreamWriteValue32(stream, (uintptr_t)done, i, 0));
        CHECK(cuStreamDestroy(stream));
        while (__atomic_load_n(done, __ATOMIC_ACQUIRE) != i)
            usleep(50);
    }
    CHECK(cuMemAlloc(&buffer, SIZE));
    LAUNCH(NULL, "load_word", buffer, scenario_has("correct") ? 0 : SIZE, buffer);
}

SCENARIOS(SCENARIO(event_in_graph), SCENARIO(conditional_body), SCENARIO(deprecated_launch),
          SCENARIO(green_contexts), SCENARIO(short_lived_streams))
