/* Bugs that one layout of memory hides, and correct programs that a careless search would accuse. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

static CUdeviceptr words_of(size_t count, uint32_t value)
{
    CUdeviceptr words;
    CHECK(cuMemAlloc(&words, count * 4));
    CHECK(cuMemsetD32(words, value, count));
    return words;
}

static void read_in_slack(void)
{
    CUdeviceptr input = words_of(251, 1), total = words_of(2, 0);
    LAUNCH(NULL, "sum_words", input, 0, scenario_has("correct") ? 251 : 252, total);
}

static void read_before_start(void)
{
    CUdeviceptr total = words_of(2, 0);
    for (int step = 0; step < (scenario_has("loop") ? 3 : scenario_has("late") ? 3000 : 1); step++) {
        CUdeviceptr input;
        size_t size = scenario_has("growing") ? 4000 + 4 * (size_t)step : 4000;
        bool wrong = !scenario_has("correct") && (!scenario_has("late") || step > 1000);
        CHECK(scenario_has("plain") ? cuMemAlloc(&input, size) : cuMemAllocAsync(&input, size, NULL));
        LAUNCH(NULL, "sum_words", input, -wrong, 4, total);
        CHECK(scenario_has("plain") ? cuMemFree(input) : cuMemFreeAsync(input, NULL));
    }
}

/* The third buffer would be the first to be flipped, if its size were not new. */
static void last_batch(void)
{
    CUdeviceptr total = words_of(2, 0);
    for (int step = 0; step < 3; step++) {
        CUdeviceptr input;
        CHECK(cuMemAllocAsync(&input, step < 2 ? 4096 : 512, NULL));
        LAUNCH(NULL, "sum_words", input, 0, 1024, total);
        CHECK(cuMemFreeAsync(input, NULL));
    }
}

static void copied_overrun(void)
{
    CUdeviceptr from = words_of(250, 1), to = words_of(250, 0);
    LAUNCH(NULL, "copy_bytes", to, from, 1008);
}

/* The arrays are of one size, so only the paint itself tells which was overrun. */
static void paint_as_index(void)
{
    CUdeviceptr bystander = words_of(100, 0), picks = words_of(100, 0), values = words_of(100, 0);
    LAUNCH(NULL, "gather_word", picks,
           scenario_has("before") ? -1
           : scenario_has("far")  ? 120
                                  : 100,
           scenario_has("itself") ? picks : values, bystander);
}

/* One kernel reads the paint, and another uses it as an index. */
static void paint_passed_on(void)
{
    CUdeviceptr picks = words_of(100, 0), copy = words_of(128, 0), values = words_of(128, 0);
    LAUNCH(NULL, "copy_bytes", copy, picks, 404);
    LAUNCH(NULL, "gather_word", copy, 100, values, words_of(128, 0));
}

/* The index counts from a pointer that is in no buffer. */
static void paint_from_nowhere(void)
{
    CUdeviceptr picks = words_of(100, 0), values = words_of(128, 0);
    uint32_t bias = 1 << 20;
    CHECK(cuMemsetD32(picks, bias, 100));
    LAUNCH(NULL, "gather_word", picks, scenario_has("before") ? -1 : 100, values - 4 * (uint64_t)bias,
           words_of(128, 0));
}

static void far_overrun(void)
{
    CUdeviceptr weights = words_of(MIB, 0), picks = words_of(1, (uint32_t)(13 * MIB)),
                result = words_of(1, 0);
    LAUNCH(NULL, "gather_word", picks, 0, weights, result);
}

static void host_overrun(void)
{
    CUdeviceptr buffer = 0;
    void *pinned = NULL;
    if (scenario_has("managed"))
        CHECK(cuMemAllocManaged(&buffer, 4096, CU_MEM_ATTACH_GLOBAL));
    else
        CHECK(cuMemHostAlloc(&pinned, 4096, 0));
    buffer = pinned ? (uintptr_t)pinned : buffer;
    LAUNCH(NULL, "fill_words", buffer, 0, scenario_has("correct") ? 1024 : 1026, 7);
    CHECK(cuCtxSynchronize());
    if (scenario_has("freed"))
        CHECK(pinned ? cuMemFreeHost(pinned) : cuMemFree(buffer));
}

/* The redzone shows in no answer of the driver's. */
static void host_sizes(void)
{
    CUdeviceptr managed, start;
    void *pinned;
    size_t size;
    CHECK(cuMemAllocManaged(&managed, 5000, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemAllocHost(&pinned, 5000));
    for (int which = 0; which < 2; which++) {
        CUdeviceptr address = (which ? managed : (uintptr_t)pinned) + 100;
        CHECK(cuMemGetAddressRange(&start, &size, address));
        EXPECT(start == address - 100 && size == 5000);
        CHECK(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
        EXPECT(size == 5000);
    }
    CHECK(cuStreamAttachMemAsync(scenario_stream(), managed, 5000, CU_MEM_ATTACH_GLOBAL));
    if (scenario_has("too_long")) {
        CUdeviceptr device = words_of(2000, 0);
        EXPECT_RESULT(cuMemcpyHtoD(device, pinned, 5004), CUDA_ERROR_INVALID_VALUE);
        EXPECT_RESULT(cuMemcpyDtoH(pinned, device, 5004), CUDA_ERROR_INVALID_VALUE);
        EXPECT_RESULT(cuMemcpyDtoD(managed, device, 5004), CUDA_ERROR_INVALID_VALUE);
    }
}

static void registered(void)
{
    static _Alignas(4096) char own[4096];
    CHECK(cuMemHostRegister(own, sizeof own, 0));
    LAUNCH(NULL, "do_nothing", 0);
}

/* Each buffer is likely to get the address of the one before, and is larger. */
static void host_address_reused(void)
{
    CUdeviceptr input = words_of(2000, 0);
    for (size_t size = 5000; size <= 8000; size += 500) {
        void *staging;
        CHECK(cuMemAllocHost(&staging, size));
        CHECK(cuMemcpyHtoD(input, staging, size));
        CHECK(cuMemFreeHost(staging));
    }
}

static void odd_fill(void)
{
    uint8_t bytes[7];
    CUdeviceptr fresh;
    CHECK(cuMemAlloc(&fresh, sizeof bytes));
    CHECK(cuMemcpyDtoH(bytes, fresh, sizeof bytes));
    for (size_t i = 0; i < sizeof bytes; i++)
        EXPECT(bytes[i] == ((fresh + i) % 2 && i ? 0x7f : 0xff));
}

/* Among several buffers, one is summed without having been written. */
static void unwritten_sum(void)
{
    CUdeviceptr first = words_of(16, 1), second = words_of(32, 1), total = words_of(2, 0), partial, unused;
    CHECK(cuMemAlloc(&unused, 4096));
    CHECK(cuMemAlloc(&partial, 1024));
    CHECK(cuMemsetD32(partial, 1, scenario_has("correct") ? 256 : 200));
    LAUNCH(NULL, "sum_words", first, 0, 16, total);
    LAUNCH(NULL, "sum_words", second, 0, 32, total);
    LAUNCH(NULL, "sum_words", partial, 0, 256, total);
    printf("process %d: total=%" PRIu64 "\n", getpid(), support_read(total, 8));
}

/* One word differs in the first run with NaNs alone, and one from the second on, as the hour would. */
static void changing_output(void)
{
    FILE *count = fopen("count", "a");
    EXPECT(count && fputc('.', count) != EOF);
    LAUNCH(NULL, "fill_words", words_of(1, 0), 0, 1, 0);
    printf("%s at %d\n", ftell(count) == 5 ? "heads" : "tails", ftell(count) > 6);
    EXPECT(fclose(count) == 0);
}

/* Both need the alignment that cudaMalloc promises. */
static void needs_alignment(void)
{
    CUdeviceptr bytes, total = words_of(2, 0);
    CHECK(cuMemAlloc(&bytes, 1001));
    CHECK(cuMemsetD8(bytes, 0, 1001));
    if (scenario_has("rounded"))
        LAUNCH(NULL, "sum_bytes", (bytes + 255) / 256 * 256, 0, 1001, total);
    else
        LAUNCH(NULL, "load_word", bytes, 0, total);
}

/* The last node overwrites the index that the second has followed, and only the third launch goes wrong. */
static void index_in_graph(void)
{
    CUstream stream = scenario_stream();
    CUdeviceptr wanted = words_of(1, 0), picks = words_of(1, 0), values = words_of(128, 0),
                result = words_of(1, 0);
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(stream, "copy_bytes", picks, wanted, 4);
    LAUNCH(stream, "gather_word", picks, 0, values, result);
    LAUNCH(stream, "fill_words", picks, 0, 1, 0);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    for (uint32_t step = 0; step < 3; step++) {
        CHECK(cuMemsetD32Async(wanted, step < 2 || scenario_has("correct") ? 127 : 130, 1, stream));
        CHECK(cuGraphLaunch(exec, stream));
    }
}

static void past_shared_memory(void)
{
    CHECK(cuLaunchKernel(support_kernel("store_shared"), 1, 1, 1, 1, 1, 1, 1024, NULL, PARAMETERS(1 << 20),
                         NULL));
}

static void endless(void)
{
    LAUNCH(NULL, "do_nothing", 0);
    CHECK(cuCtxSynchronize());
    pause();
}

SCENARIOS(SCENARIO(read_in_slack), SCENARIO(read_before_start), SCENARIO(last_batch),
          SCENARIO(copied_overrun), SCENARIO(paint_as_index), SCENARIO(paint_passed_on),
          SCENARIO(paint_from_nowhere), SCENARIO(far_overrun), SCENARIO(host_overrun), SCENARIO(host_sizes),
          SCENARIO(registered), SCENARIO(host_address_reused), SCENARIO(odd_fill), SCENARIO(unwritten_sum),
          SCENARIO(changing_output), SCENARIO(needs_alignment), SCENARIO(index_in_graph),
          SCENARIO(past_shared_memory), SCENARIO(endless))
