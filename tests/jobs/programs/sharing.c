/* One process shares a buffer, and another reads and refills it, going too far with the argument `slack`,
 * `overrun` or `copy`. */
#include <dlfcn.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1000
};

struct handles {
    CUipcMemHandle live, freed;
};

static void run_guest(const struct handles *handles)
{
    char *how = scenario_has("overrun") ? "overrun"
                : scenario_has("slack") ? "slack"
                : scenario_has("copy")  ? "copy"
                                        : NULL;
    int ends[2], status;
    pid_t child;
    EXPECT(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    EXPECT(write(ends[1], handles, sizeof *handles) == sizeof *handles);
    EXPECT(posix_spawnp(&child, "sharing", NULL, NULL, (char *[]){"sharing", "guest", how, NULL}, environ) ==
           0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void owner(void)
{
    struct handles handles;
    CUdeviceptr freed, shared, pooled;
    CHECK(cuMemAllocAsync(&pooled, 4 * WORDS, NULL));
    EXPECT_RESULT(cuIpcGetMemHandle(&handles.live, pooled), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemAlloc(&freed, 4 * WORDS));
    CHECK(cuMemAlloc(&shared, 4 * WORDS));
    CHECK(cuIpcGetMemHandle(&handles.freed, freed));
    CHECK(cuIpcGetMemHandle(&handles.live, shared));
    EXPECT_RESULT(cuIpcOpenMemHandle(&pooled, handles.live, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                  CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuMemFree(freed));
    CHECK(cuMemsetD32(shared, 3, WORDS));
    CHECK(cuCtxSynchronize());
    run_guest(&handles);
    support_expect_words(shared, WORDS, 7);
    CHECK(cuMemFree(shared));
}

static void expect_range(CUdeviceptr shared)
{
    CUdeviceptr start;
    CUcontext context, current;
    size_t size;
    CHECK(cuMemGetAddressRange(&start, &size, shared + 8));
    EXPECT(start == shared && size == 4 * WORDS);
    CHECK(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, shared + 8));
    CHECK(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, shared + 8));
    CHECK(cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, shared));
    CHECK(cuCtxGetCurrent(&current));
    EXPECT(start == shared && size == 4 * WORDS && context == current);
    if (scenario_has("copy"))
        EXPECT_RESULT(cuMemsetD32(shared, 0, WORDS + 1), CUDA_ERROR_INVALID_VALUE);
}

static void guest(void)
{
    struct handles handles;
    CUdeviceptr shared, again;
    EXPECT(read(STDIN_FILENO, &handles, sizeof handles) == sizeof handles);
    EXPECT_RESULT(cuIpcOpenMemHandle(&again, handles.live, 0), CUDA_ERROR_INVALID_VALUE);
    if (getenv("CUFENCE_RUN")) /* natively a freed buffer's handle is undefined */
        EXPECT(cuIpcOpenMemHandle(&again, handles.freed, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) != CUDA_SUCCESS);
    CHECK(cuIpcOpenMemHandle(&shared, handles.live, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    CHECK(cuIpcOpenMemHandle(&again, handles.live, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT(again == shared);
    CHECK(cuIpcCloseMemHandle(again));
    expect_range(shared);
    support_expect_words(shared, WORDS, 3);
    LAUNCH(NULL, "fill_words", shared, scenario_has("overrun") ? 1024 : 0, WORDS + scenario_has("slack"), 7);
    CHECK(cuCtxSynchronize());
    CHECK(cuIpcCloseMemHandle(shared));
    EXPECT_RESULT(cuMemGetAddressRange(&again, &(size_t){0}, shared), CUDA_ERROR_NOT_FOUND);
    __typeof__(cufence_sim_mapped_bytes) *mapped_bytes = dlsym(RTLD_DEFAULT, "cufence_sim_mapped_bytes");
    EXPECT(!mapped_bytes || mapped_bytes() == 0);
}

SCENARIOS(SCENARIO(owner), SCENARIO(guest))
