#include "tests/pytorch/programs/program.h"

#include <inttypes.h>

int program_main(int argc, char **argv, const struct scenario *scenarios)
{
    /* Lines must not be lost to an abort, doubled by a fork, or overtaken by another process's. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* A child that is forked after the import could not use CUDA otherwise. */
    EXPECT(SIMULATOR(cufence_sim_calls)("cuInit") == 0);
    allocator_start();
    return scenario_main(argc, argv, scenarios);
}

void program_fill(CUstream stream, struct tensor tensor, uint8_t value)
{
    LAUNCH(stream, "fill_bytes", tensor.address, 0, tensor.size, value);
}

struct tensor program_filled(CUstream stream, size_t size, uint8_t value)
{
    struct tensor tensor = allocator_allocate(size);
    EXPECT(tensor.address);
    program_fill(stream, tensor, value);
    return tensor;
}

void program_print_sum(const char *name, struct tensor tensor)
{
    uint64_t *sum;
    CHECK(cuMemAllocHost((void **)&sum, sizeof *sum));
    *sum = 0;
    CHECK(cuCtxSynchronize());
    LAUNCH(NULL, "sum_bytes", tensor.address, 0, tensor.size, (uintptr_t)sum);
    CHECK(cuCtxSynchronize());
    printf("%s: %zu bytes with the sum %" PRIu64 "\n", name, tensor.size, *sum);
    CHECK(cuMemFreeHost(sum));
}

static size_t rounded_mebibytes(size_t bytes)
{
    const size_t step = 128 * MIB;
    return (bytes + step / 2) / step * step / MIB;
}

void program_print_device_memory(const char *when)
{
    size_t available, total;
    CHECK(cuMemGetInfo(&available, &total));
    printf("device %s: %zu MiB in use, %zu MiB mapped\n", when, rounded_mebibytes(total - available),
           rounded_mebibytes(SIMULATOR(cufence_sim_mapped_bytes)()));
}

void program_begin_capture(int pool, CUstream stream)
{
    CHECK(cuCtxSynchronize());
    allocator_use_stream(stream);
    allocator_begin_routing(pool, stream);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    allocator_mark_capture(true);
}

CUgraphExec program_end_capture(int pool, CUstream stream)
{
    CUgraph captured;
    CUgraphExec graph;
    CHECK(cuStreamEndCapture(stream, &captured));
    allocator_mark_capture(false);
    allocator_end_routing(pool, stream);
    allocator_use_stream(NULL);
    CHECK(cuGraphInstantiate(&graph, captured, 0));
    CHECK(cuGraphDestroy(captured));
    return graph;
}

void program_replay(CUgraphExec graph)
{
    CHECK(cuGraphLaunch(graph, NULL));
}

void program_destroy_graph(int pool, CUgraphExec graph)
{
    CHECK(cuGraphExecDestroy(graph));
    allocator_release_pool(pool);
}

void program_crowd(void)
{
    static const size_t lengths[] = {20, 11, 18, 13, 16, 12, 20};
    struct tensor layers[48];
    for (size_t step = 0; step < LENGTH(lengths); step++) {
        for (size_t i = 0; i < LENGTH(layers); i++) {
            layers[i] = allocator_allocate(lengths[step] * MIB);
            EXPECT(layers[i].address);
            LAUNCH(NULL, "fill_bytes", layers[i].address, 0, 1, 1);
        }
        for (size_t i = 0; i < LENGTH(layers); i++)
            allocator_free(layers[i]);
    }
}
