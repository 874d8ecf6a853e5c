/* Correct programs that send a tensor to another process, which reads it and refills it. With the argument
 * `captured` the tensor is a graph's, and with `crowded` a large one on a full device. */
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1
};

static size_t size_of_tensor(void)
{
    return scenario_has("crowded") ? 20000004 : 4004;
}

static void run_guest(const struct shared_tensor *shared)
{
    int ends[2], status;
    pid_t child;
    EXPECT(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    EXPECT(write(ends[1], shared, sizeof *shared) == sizeof *shared);
    char *words[] = {"sharing", "guest", scenario_has("crowded") ? "crowded" : NULL, NULL};
    EXPECT(posix_spawn(&child, "/proc/self/exe", NULL, NULL, words, environ) == 0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void guest(void)
{
    struct shared_tensor shared;
    EXPECT(read(STDIN_FILENO, &shared, sizeof shared) == sizeof shared);
    struct tensor tensor = allocator_wrap(allocator_open_shared(&shared), size_of_tensor());
    program_print_sum("in the guest", tensor);
    program_fill(NULL, tensor, 7);
    CHECK(cuCtxSynchronize());
    allocator_free(tensor);
    allocator_close_shared();
}

static void share_by(struct shared_tensor (*describe)(struct tensor))
{
    if (scenario_has("crowded"))
        program_crowd();
    CUstream stream = scenario_has("captured") ? allocator_pooled_stream() : NULL;
    if (stream)
        program_begin_capture(POOL, stream);
    /* Without cufence, this keeps the shared tensor from being the first in its segment. */
    struct tensor neighbour = program_filled(stream, 1000, 1);
    /* Under cufence, this leaves memory that is larger than the tensor which may get it next. */
    allocator_free(program_filled(stream, 100000, 2));
    struct tensor tensor = program_filled(stream, size_of_tensor(), 3);
    CUgraphExec graph = stream ? program_end_capture(POOL, stream) : NULL;
    if (graph)
        program_replay(graph);
    CHECK(cuCtxSynchronize());

    struct shared_tensor shared = describe(tensor);
    run_guest(&shared);
    program_print_sum("in the owner", tensor);
    program_print_sum("its neighbour", neighbour);
    allocator_free(tensor);
    allocator_free(neighbour);
    if (graph)
        program_destroy_graph(POOL, graph);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

static struct shared_tensor describe_from(CUdeviceptr base, size_t size, struct tensor tensor)
{
    CUipcMemHandle handle;
    EXPECT(base <= tensor.address && tensor.address + tensor.size <= base + size);
    CHECK(cuIpcGetMemHandle(&handle, base));
    struct shared_tensor shared = {.offset = tensor.address - base, .handle_size = sizeof handle};
    memcpy(shared.handle, &handle, sizeof handle);
    return shared;
}

/* What torch.multiprocessing did before 2.5. */
static struct shared_tensor describe_by_base(struct tensor tensor)
{
    size_t size;
    CUdeviceptr base = allocator_base_of(tensor, &size);
    return describe_from(base, size, tensor);
}

/* What a server's custom all-reduce does. */
static struct shared_tensor describe_by_range(struct tensor tensor)
{
    CUdeviceptr base;
    size_t size;
    CHECK(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, tensor.address));
    CHECK(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, tensor.address));
    return describe_from(base, size, tensor);
}

static void by_handle(void)
{
    share_by(allocator_share);
}

static void by_base(void)
{
    share_by(describe_by_base);
}

static void by_range(void)
{
    share_by(describe_by_range);
}

PROGRAM(SCENARIO(by_handle), SCENARIO(by_base), SCENARIO(by_range), SCENARIO(guest))
