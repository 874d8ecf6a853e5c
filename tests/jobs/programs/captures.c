/* Correct jobs that free memory while a stream capture is open, or after one has been abandoned. */
#include <pthread.h>

#include "tests/jobs/programs/scenario.h"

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
    for (int round = 0; round < 32; round++) {
        CUdeviceptr buffer;
        CHECK(cuMemAlloc(&buffer, total / 16));
        CHECK(cuMemFree(buffer));
    }
}

static void free_inside_capture(void)
{
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    allocate_the_gpu_twice_over();
    end();
}

/* The last allocation fits only if cufence waits for the free before it, which it would not during a capture.
 */
static void free_after_abandoning(void)
{
    size_t available, total;
    CUdeviceptr buffer;
    begin(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (scenario_has("reset")) {
        CHECK(cuDevicePrimaryCtxReset(0));
        support_use_device(0);
    } else {
        CHECK(cuStreamDestroy(capturing));
    }
    allocate_the_gpu_twice_over();
    CUstream stream = scenario_stream();
    CHECK(cuMemGetInfo(&available, &total));
    CHECK(cuMemAllocAsync(&buffer, available / 3 * 2, stream));
    LAUNCH(stream, "sleep_for", 300);
    CHECK(cuMemFreeAsync(buffer, stream));
    CHECK(cuMemAlloc(&buffer, available / 3 * 2));
}

SCENARIOS(SCENARIO(free_beside_capture), SCENARIO(free_inside_capture), SCENARIO(free_after_abandoning))
