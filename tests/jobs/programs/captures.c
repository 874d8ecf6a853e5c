/* Correct jobs that free memory while a stream capture is open, or after one has been abandoned. */
#include <pthread.h>

#include "tests/jobs/programs/scenario.h"

enum {
    ROUNDS = 32
};

static CUstream capturing;
static pthread_barrier_t both;

static void begin(CUstreamCaptureMode mode)
{
    capturing = scenario_stream();
    CHECK(cuStreamBeginCapture(capturing, mode));
}

static void end(void)
{
    CUgraph graph;
    LAUNCH(capturing, "do_nothing", 0);
    CHECK(cuStreamEndCapture(capturing, &graph));
}

static void *capture_meanwhile(void *unused)
{
    support_use_device(0);
    begin(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    if (scenario_has("abandoned"))
        CHECK(cuStreamDestroy(capturing));
    pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
    if (!scenario_has("abandoned"))
        end();
    return unused;
}

/* The job relies on cuMemFree's wait for the device to have its result. */
static void free_beside_capture(void)
{
    pthread_t thread;
    CUdeviceptr scratch;
    uint64_t *result;
    CUstream stream = scenario_stream();
    CHECK(cuMemAlloc(&scratch, 4));
    CHECK(cuMemAllocHost((void **)&result, sizeof *result));
    *result = 0;
    pthread_barrier_init(&both, NULL, 2);
    EXPECT(pthread_create(&thread, NULL, capture_meanwhile, NULL) == 0);
    pthread_barrier_wait(&both);
    LAUNCH(stream, "fill_words", scratch, 0, 1, 7);
    LAUNCH(stream, "sum_words", scratch, 0, 0, (uintptr_t)result); /* so that it is loaded */
    LAUNCH(stream, "sleep_for", 200);
    LAUNCH(stream, "sum_words", scratch, 0, 1, (uintptr_t)result);
    CHECK(cuMemFree(scratch));
    support_expect(*result, 7, "the result after the free");
    pthread_barrier_wait(&both);
    pthread_join(thread, NULL);
}

static void allocate_the_gpu_twice_over(void)
{
    size_t total;
    CHECK(cuDeviceTotalMem(&total, 0));
    for (int round = 0; round < ROUNDS; round++) {
        CUdeviceptr buffer;
        CHECK(cuMemAlloc(&buffer, 2 * total / ROUNDS));
        CHECK(cuMemFree(buffer));
    }
}

static void free_inside_capture(void)
{
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    allocate_the_gpu_twice_over();
    end();
}

/* With the argument `counted` it expects cufence to have seen the end, and so to wait in the ordinary way
 * again. */
static void free_after_capture(void)
{
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (scenario_has("counted"))
        EXPECT_RESULT(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_RELAXED),
                      CUDA_ERROR_ILLEGAL_STATE);
    if (scenario_has("reset")) {
        CHECK(cuDevicePrimaryCtxReset(0));
        support_use_device(0);
    } else if (scenario_has("destroyed")) {
        CHECK(cuStreamDestroy(capturing));
    } else {
        end();
    }
    allocate_the_gpu_twice_over();
    if (scenario_has("counted"))
        EXPECT(SIMULATOR(cufence_sim_calls)("cuCtxSynchronize") == ROUNDS);
}

SCENARIOS(SCENARIO(free_beside_capture), SCENARIO(free_inside_capture), SCENARIO(free_after_capture))
