/* What the driver answers, and what it waits for. Each of these passes natively. */
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

enum {
    SIZE = 4096,
    HUNG_SECONDS = 60
};

static size_t free_memory(void)
{
    size_t available, total;
    CHECK(cuMemGetInfo(&available, &total));
    return available;
}

static void first_allocation(void)
{
    CUdeviceptr buffer;
    alarm(HUNG_SECONDS);
    scenario_hold(scenario_stream());
    CHECK(scenario_has("ordered") ? cuMemAllocAsync(&buffer, SIZE, scenario_stream())
                                  : cuMemAlloc(&buffer, SIZE));
    scenario_release();
}

/* A free is stuck behind the kernel. With `nearly`, its memory is all that the allocation lacks. */
static void failing_allocation(void)
{
    CUstream held = scenario_stream();
    CUdeviceptr buffer;
    alarm(HUNG_SECONDS);
    CHECK(cuMemAllocAsync(&buffer, GIB, held));
    size_t size = free_memory() + (scenario_has("nearly") ? GIB / 2 : 2 * GIB);
    scenario_hold(held);
    CHECK(cuMemFreeAsync(buffer, held));
    EXPECT_RESULT(scenario_has("ordered") ? cuMemAllocAsync(&buffer, size, held) : cuMemAlloc(&buffer, size),
                  CUDA_ERROR_OUT_OF_MEMORY);
    scenario_release();
}

/* The memory that has been freed is enough, and an unrelated stream waits for the host. */
static void allocation_after_a_free(void)
{
    CUstream stream = scenario_stream();
    CUdeviceptr buffer;
    size_t size = free_memory() / 3 * 2;
    alarm(HUNG_SECONDS);
    CHECK(cuMemAllocAsync(&buffer, size, stream));
    scenario_hold(scenario_stream());
    LAUNCH_GRID(stream, 1, 1, "sleep_for", 100);
    CHECK(cuMemFreeAsync(buffer, stream));
    CHECK(cuMemAllocAsync(&buffer, size / 4 * 3, stream));
    scenario_release();
}

/* cufence's cuMemGetInfo counts what it holds idle as free, so another process is asked. */
static size_t memory_left_for_others(void)
{
    size_t available = 0, total;
    int ends[2], status;
    pid_t child;
    posix_spawn_file_actions_t actions;
    __typeof__(cufence_sim_mapped_bytes) *mapped_bytes = dlsym(RTLD_DEFAULT, "cufence_sim_mapped_bytes");
    CHECK(cuMemGetInfo(NULL, &total));
    if (mapped_bytes) /* each process has a simulated device of its own */
        return total - mapped_bytes();
    EXPECT(pipe(ends) == 0 && posix_spawn_file_actions_init(&actions) == 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    EXPECT(posix_spawnp(&child, "answers", &actions, NULL, (char *[]){"answers", "tell_free_memory", NULL},
                        environ) == 0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    EXPECT(read(ends[0], &available, sizeof available) == sizeof available);
    return available;
}

static void tell_free_memory(void)
{
    size_t available = free_memory();
    EXPECT(write(STDOUT_FILENO, &available, sizeof available) == sizeof available);
}

/* Freed memory is the device's again at once, unless a pool's release threshold keeps it. */
static void handoff(void)
{
    enum {
        COUNT = 64
    };
    CUdeviceptr buffers[COUNT];
    CUmemoryPool pool;
    CUstream stream = scenario_stream();
    bool keeps = scenario_has("keeping"), ordered = keeps || scenario_has("ordered");
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                                &(cuuint64_t){keeps ? UINT64_MAX : 0}));
    size_t before = memory_left_for_others();
    for (int i = 0; i < COUNT; i++) {
        CHECK(ordered ? cuMemAllocAsync(&buffers[i], 64 * MIB, stream) : cuMemAlloc(&buffers[i], 64 * MIB));
        LAUNCH(stream, "fill_words", buffers[i], 0, 1, 1);
    }
    for (int i = 0; i < COUNT; i++)
        CHECK(ordered ? cuMemFreeAsync(buffers[i], stream) : cuMemFree(buffers[i]));
    CHECK(cuStreamSynchronize(stream));
    EXPECT((memory_left_for_others() + 256 * MIB < before) == keeps);
}

/* What NCCL asks before it registers a buffer. */
static void registration(void)
{
    CUdeviceptr buffer;
    CUipcMemHandle handle;
    int can_export = 0;
    CHECK(cuMemAlloc(&buffer, 8 * MIB));
    CHECK(cuPointerGetAttribute(&can_export, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, buffer));
    EXPECT(can_export);
    CHECK(cuIpcGetMemHandle(&handle, buffer));
}

static void sync_memops(void)
{
    CUdeviceptr marked, other;
    unsigned on = 1;
    CHECK(cuMemAlloc(&marked, SIZE));
    CHECK(cuMemAlloc(&other, SIZE));
    CHECK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, marked));
    for (int call = 0; call < 3; call++) {
        LAUNCH_GRID(NULL, 1, 1, "sleep_for", 100);
        CHECK(call == 0   ? cuMemcpyDtoD(marked, other, SIZE)
              : call == 1 ? cuMemcpyDtoD(other, marked, SIZE)
                          : cuMemsetD8(marked, 0, SIZE));
        CHECK(cuStreamQuery(NULL));
    }
    alarm(HUNG_SECONDS);
    scenario_hold(NULL);
    CHECK(cuMemsetD8(other, 0, SIZE));
    CHECK(cuMemsetD8Async(marked, 0, SIZE, NULL));
    scenario_release();
}

static void calls_in_capture(void)
{
    CUstream stream = scenario_stream(), other = scenario_stream();
    CUdeviceptr plain, pooled, unused;
    CUgraph graph;
    CHECK(cuMemAlloc(&plain, SIZE));
    CHECK(cuMemAllocAsync(&pooled, SIZE, stream));
    for (int call = 0; call < 4; call++) {
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        EXPECT_RESULT(call == 0   ? cuMemAlloc(&unused, SIZE)
                      : call == 1 ? cuMemFree(plain)
                      : call == 2 ? cuMemAllocAsync(&unused, SIZE, other)
                                  : cuMemFreeAsync(pooled, other),
                      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        EXPECT_RESULT(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    }
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT_RESULT(cuMemFreeAsync(pooled, stream), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuMemFreeAsync(pooled, stream));
    CHECK(cuMemFree(plain));
}

/* Alignment can only be too small where an option, or a framework, asks for that. */
static void texture(void)
{
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR, .res.linear = {0, CU_AD_FORMAT_FLOAT, 1, 4000}};
    CUtexObject texture;
    CHECK(cuMemAlloc(&resource.res.linear.devPtr, 4000));
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
}

SCENARIOS(SCENARIO(first_allocation), SCENARIO(failing_allocation), SCENARIO(allocation_after_a_free),
          SCENARIO(tell_free_memory), SCENARIO(handoff), SCENARIO(registration), SCENARIO(sync_memops),
          SCENARIO(calls_in_capture), SCENARIO(texture))
