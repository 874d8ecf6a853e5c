/* One bug among much innocent work, or many times over. */
#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1000,
    SIZE = 4 * WORDS
};

static CUdeviceptr allocate(size_t size)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, size));
    return buffer;
}

/* Older and newer work on the other streams is unfinished too, and some of it names the same buffer. */
static void among_streams(void)
{
    CUstream held = scenario_stream(), guilty = scenario_stream(), behind = scenario_stream();
    CUdeviceptr buffer = allocate(4096), total = allocate(8);
    scenario_hold(held);
    LAUNCH(held, "fill_bytes", buffer, 0, 4096, 1);
    LAUNCH(guilty, "fill_words", buffer, 0, 1024, 1);
    LAUNCH(guilty, "sleep_for", 20);
    LAUNCH(guilty, "sum_words", buffer, 0, 1025, total);
    scenario_order(guilty, behind);
    LAUNCH(behind, "copy_bytes", total, buffer, 8);
    LAUNCH(guilty, "fill_words", buffer, 0, 1024, 2);
}

static void among_its_like(void)
{
    CUdeviceptr buffer = allocate(4096);
    scenario_hold(NULL);
    for (int i = 0; i < 10; i++)
        LAUNCH(NULL, "fill_words", buffer, 0, 1024 + (i == 1), 1);
    scenario_release();
}

static void long_before(void)
{
    CUdeviceptr buffer, total = allocate(8);
    CHECK(cuMemAllocAsync(&buffer, 4096, NULL));
    scenario_hold(NULL);
    LAUNCH(NULL, "sum_words", buffer, 0, 1025, total);
    CHECK(cuMemFreeAsync(buffer, NULL));
    for (int i = 0; i < 100000; i++) {
        if (i % 100 == 0)
            CHECK(cuMemAllocAsync(&buffer, 4096, NULL));
        LAUNCH(NULL, "fill_bytes", buffer, 0, 1, 7);
        if (i % 100 == 99)
            CHECK(cuMemFreeAsync(buffer, NULL));
    }
    scenario_release();
}

/* The slot has had other owners by the time that anybody waits. */
static void before_reuse(void)
{
    CUdeviceptr guilty, innocent;
    scenario_hold(NULL);
    CHECK(cuMemAllocAsync(&guilty, SIZE, NULL));
    LAUNCH(NULL, "fill_words", guilty, 0, WORDS + 1, 7);
    CHECK(cuMemFreeAsync(guilty, NULL));
    for (int i = 0; i < 300; i++) {
        CHECK(cuMemAllocAsync(&innocent, SIZE - i % 2 * 8, NULL));
        LAUNCH(NULL, "fill_bytes", innocent, 0, SIZE - i % 2 * 8, 7);
        CHECK(cuMemFreeAsync(innocent, NULL));
    }
    scenario_release();
}

/* Among packed cells, the damage stops short of the neighbour that a later launch is given. */
static void towards_neighbour(void)
{
    CUdeviceptr guilty, neighbour;
    CHECK(cuMemAlloc(&guilty, 256));
    CHECK(cuMemAlloc(&neighbour, 256));
    EXPECT(neighbour == guilty + 1024);
    LAUNCH(NULL, "fill_bytes", guilty, 0, 900, 7);
    LAUNCH(NULL, "fill_words", neighbour, 0, 64, 7);
}

static void repeated_overrun(void)
{
    CUdeviceptr buffer = allocate(SIZE);
    for (int i = 0; i < 30; i++) {
        LAUNCH(NULL, "fill_words", buffer, 0, WORDS + 1, 7);
        CHECK(cuCtxSynchronize());
    }
}

static void repeated_copy(void)
{
    CUdeviceptr buffer = allocate(SIZE);
    for (int i = 0; i < 30; i++)
        EXPECT_RESULT(cuMemsetD8(buffer, 0, SIZE + 1), CUDA_ERROR_INVALID_VALUE);
}

static void far_overrun(void)
{
    CUdeviceptr buffer = allocate(SIZE);
    LAUNCH(NULL, "fill_bytes", buffer, MIB, 1, 7);
}

static void two_bugs(void)
{
    CUdeviceptr first, second;
    CHECK(cuMemAlloc(&first, SIZE));
    CHECK(cuMemAlloc(&second, SIZE));
    LAUNCH(NULL, "fill_words", first, 0, 2 * WORDS, 7);
    LAUNCH(NULL, "fill_bytes", second, 0, SIZE + 1, 7);
}

/* An index of -1 that became unsigned. */
static void unsigned_index(void)
{
    LAUNCH(NULL, "add_atomic", allocate(SIZE), UINT32_MAX, 1);
}

static void null_field(void)
{
    LAUNCH(NULL, "sum_words", allocate(SIZE), 1, 1, 0);
}

static void wild_pointer(void)
{
    LAUNCH(NULL, "copy_bytes", allocate(SIZE), 0x923400000000, 1);
}

/* No mark tells a graph's nodes apart. */
static void among_nodes(void)
{
    CUstream stream = scenario_stream();
    CUdeviceptr buffer = allocate(4096), total = allocate(8);
    CUgraph graph;
    CUgraphExec replay;
    CHECK(cuMemsetD8(total, 0, 8));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(stream, "sum_words", buffer, 0, 1024, total);
    LAUNCH(stream, "fill_words", buffer, 0, 1025, 1);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&replay, graph, 0));
    CHECK(cuGraphLaunch(replay, stream));
}

/* The last round of a loop reads one word too far. */
static void after_rounds(void)
{
    CUdeviceptr buffer = allocate(4096), total = allocate(8);
    CHECK(cuMemsetD8(total, 0, 8));
    for (int round = 0; round <= 1000; round++)
        LAUNCH(NULL, "sum_words", buffer, 0, round < 1000 ? 1 : 1025, total);
}

SCENARIOS(SCENARIO(after_rounds), SCENARIO(among_nodes), SCENARIO(among_streams), SCENARIO(among_its_like),
          SCENARIO(long_before), SCENARIO(before_reuse), SCENARIO(towards_neighbour),
          SCENARIO(repeated_overrun), SCENARIO(repeated_copy), SCENARIO(far_overrun), SCENARIO(two_bugs),
          SCENARIO(unsigned_index), SCENARIO(null_field), SCENARIO(wild_pointer))
