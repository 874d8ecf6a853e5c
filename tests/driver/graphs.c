#include "tests/driver/conformance.h"

static CUstream begin(unsigned flags)
{
    CUstream stream = conformance_stream(flags);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUresult end(CUstream stream)
{
    CUgraph graph;
    return cuStreamEndCapture(stream, &graph);
}

static CUgraphExec end_and_instantiate(CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

static void order(CUstream first, CUstream then)
{
    CUevent event = conformance_event();
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(then, event, 0));
}

BEHAVIOUR(a_capture_forks_and_joins_and_runs_only_when_launched)
{
    CUdeviceptr word = conformance_zeros(4);
    CUstream side = conformance_stream(0), stream = begin(0);
    order(stream, side);
    LAUNCH(side, "add_atomic", word, 0, 1);
    LAUNCH(stream, "add_atomic", word, 0, 2);
    order(side, stream);
    CUstreamCaptureStatus status;
    const CUgraphNode *last;
    size_t count;
    CHECK(cuStreamGetCaptureInfo(stream, &status, NULL, NULL, &last, NULL, &count));
    EXPECT(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    EXPECT(count, 2);
    CUDA_KERNEL_NODE_PARAMS params;
    CHECK(cuGraphKernelNodeGetParams(last[0], &params));
    EXPECT(params.func, support_kernel("add_atomic"));
    EXPECT(*(CUdeviceptr *)params.kernelParams[0], word);
    CUgraphExec exec = end_and_instantiate(stream);
    EXPECT(support_read(word, 4), 0);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphLaunch(exec, side));
    EXPECT(support_read(word, 4), 2 * 3 * 256);
}

BEHAVIOUR(a_branch_must_be_joined)
{
    CUstream side = conformance_stream(0), stream = begin(0);
    order(stream, side);
    LAUNCH(side, "do_nothing", 0);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}

BEHAVIOUR(an_unsafe_call_spoils_a_capture_unless_the_thread_is_relaxed)
{
    CUdeviceptr buffer;
    CUstream stream = begin(0);
    EXPECT(cuMemAlloc(&buffer, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    stream = begin(0);
    CHECK(cuMemUnmap(conformance_lone_page(), PAGE));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    EXPECT(cuMemAlloc(&buffer, 4), CUDA_SUCCESS);
    EXPECT(end(stream), CUDA_SUCCESS);
}

BEHAVIOUR(a_free_waits_for_every_stream_and_leaves_a_capture_alone)
{
    CUdeviceptr page;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUstream working[] = {conformance_stream(CU_STREAM_NON_BLOCKING), conformance_stream(0),
                          CU_STREAM_PER_THREAD, NULL};
    uint32_t *word = conformance_pinned_word();
    LAUNCH(NULL, "fill_words", (uintptr_t)word, 0, 1, 0);
    LAUNCH(NULL, "sleep_for", 0);
    CHECK(cuCtxSynchronize());
    CUstream stream = begin(CU_STREAM_NON_BLOCKING);
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    for (uint32_t i = 0; i < sizeof working / sizeof *working; i++) {
        LAUNCH(working[i], "sleep_for", 100);
        LAUNCH(working[i], "fill_words", (uintptr_t)word, 0, 1, i + 1);
        CHECK(cuMemAlloc(&page, PAGE));
        CHECK(cuMemFree(page));
        EXPECT(*word, i + 1);
    }
    EXPECT(end(stream), CUDA_SUCCESS);
}

BEHAVIOUR(a_capture_ends_with_its_stream)
{
    CHECK(cuStreamDestroy(begin(CU_STREAM_NON_BLOCKING)));
    EXPECT(cuCtxSynchronize(), CUDA_SUCCESS);
}

BEHAVIOUR(a_capturing_stream_cannot_be_waited_for)
{
    CUstream stream = begin(0);
    EXPECT(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream = begin(0);
    EXPECT(cuStreamQuery(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream = begin(0);
    EXPECT(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

BEHAVIOUR(the_legacy_stream_spoils_only_a_blocking_capture)
{
    CUdeviceptr word = conformance_zeros(4);
    CUstream stream = begin(0);
    EXPECT(cuMemsetD32Async(word, 1, 1, NULL), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    EXPECT(end(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream = begin(CU_STREAM_NON_BLOCKING);
    EXPECT(cuMemsetD32Async(word, 1, 1, NULL), CUDA_SUCCESS);
    EXPECT(end(stream), CUDA_SUCCESS);
}

BEHAVIOUR(an_allocation_in_a_capture_belongs_to_the_graph)
{
    CUdeviceptr total = conformance_zeros(8), scratch;
    CUstream stream = begin(0);
    CHECK(cuMemAllocAsync(&scratch, 400, stream));
    LAUNCH(stream, "fill_words", scratch, 0, 100, 3);
    LAUNCH(stream, "sum_words", scratch, 0, 100, total);
    CHECK(cuMemFreeAsync(scratch, stream));
    CUgraphExec exec = end_and_instantiate(stream);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphExecDestroy(exec));
    EXPECT(support_read(total, 8), 600);
}

static CUDA_KERNEL_NODE_PARAMS adder(void **parameters)
{
    return (CUDA_KERNEL_NODE_PARAMS){support_kernel("add_atomic"), 1, 1, 1, 1, 1, 1,
                                     .kernelParams = parameters};
}

static uint64_t run(CUgraphExec exec, CUdeviceptr result)
{
    CHECK(cuGraphLaunch(exec, NULL));
    return support_read(result, 4);
}

/* words[0] = 10 in a child graph, words[0] += amount, words[1] = words[0]. */
static CUgraph build(CUdeviceptr words, uint32_t amount, CUgraphNode *kernel)
{
    CUcontext context;
    CUgraph graph, child;
    CUgraphNode set, nested, empty, copied;
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphCreate(&child, 0));
    CHECK(cuGraphAddMemsetNode(&set, child, NULL, 0, &(CUDA_MEMSET_NODE_PARAMS){words, 0, 10, 4, 1, 1},
                               context));
    CHECK(cuGraphAddChildGraphNode(&nested, graph, NULL, 0, child));
    CUDA_KERNEL_NODE_PARAMS params = adder(PARAMETERS(words, 0, amount));
    CHECK(cuGraphAddKernelNode(kernel, graph, &nested, 1, &params));
    CHECK(cuGraphAddEmptyNode(&empty, graph, kernel, 1));
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = words,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = words + 4,
                          .WidthInBytes = 4,
                          .Height = 1,
                          .Depth = 1};
    CHECK(cuGraphAddMemcpyNode(&copied, graph, &empty, 1, &copy, context));
    return graph;
}

BEHAVIOUR(a_built_graph_can_be_changed_after_instantiation)
{
    CUdeviceptr words = conformance_zeros(8);
    CUgraphNode kernel, other;
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, build(words, 1, &kernel), 0));
    EXPECT(run(exec, words + 4), 11);
    CUDA_KERNEL_NODE_PARAMS params = adder(PARAMETERS(words, 0, 2));
    CHECK(cuGraphExecKernelNodeSetParams(exec, kernel, &params));
    EXPECT(run(exec, words + 4), 12);

    CUgraphExecUpdateResultInfo outcome;
    CUgraph update = build(words, 3, &kernel);
    CHECK(cuGraphExecUpdate(exec, update, &outcome));
    EXPECT(run(exec, words + 4), 13);
    CHECK(cuGraphAddKernelNode(&other, update, NULL, 0, &params));
    EXPECT(cuGraphExecUpdate(exec, update, &outcome), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    EXPECT(outcome.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

/* How cufence stages a graph's copy between devices; here both ends are on one. */
BEHAVIOUR(a_child_graph_of_copies_can_be_spliced_into_a_capture)
{
    CUdeviceptr from = conformance_lone_page(), to = conformance_zeros(4), result = conformance_zeros(4);
    uint32_t *stage = conformance_pinned_word();
    CUDA_MEMCPY3D out = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = from,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = stage,
                         .dstPitch = 4,
                         .dstHeight = 1,
                         .WidthInBytes = 4,
                         .Height = 1,
                         .Depth = 1};
    CUDA_MEMCPY3D in = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = stage,
                        .srcPitch = 4,
                        .srcHeight = 1,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = to,
                        .WidthInBytes = 4,
                        .Height = 1,
                        .Depth = 1};
    CUcontext context;
    CUstreamCaptureStatus status;
    CUgraph graph, child;
    CUgraphNode first, second, spliced;
    const CUgraphNode *after;
    size_t count;
    CHECK(cuCtxGetCurrent(&context));
    CUstream stream = begin(0);
    LAUNCH(stream, "fill_words", from, 0, 1, 7);
    CHECK(cuStreamGetCaptureInfo(stream, &status, NULL, &graph, &after, NULL, &count));
    CHECK(cuGraphCreate(&child, 0));
    CHECK(cuGraphAddMemcpyNode(&first, child, NULL, 0, &out, context));
    CHECK(cuGraphAddMemcpyNode(&second, child, &first, 1, &in, context));
    CHECK(cuGraphAddChildGraphNode(&spliced, graph, after, count, child));
    CHECK(cuGraphDestroy(child));
    CHECK(cuStreamUpdateCaptureDependencies(stream, &spliced, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    LAUNCH(stream, "copy_bytes", result, to, 4);
    CHECK(cuGraphLaunch(end_and_instantiate(stream), stream));
    EXPECT(support_read(result, 4), 7);
}
