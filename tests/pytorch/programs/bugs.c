/* Programs with a bug that PyTorch's pool hides. With the argument `correct` they lack it. */
#include <unistd.h>

#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1
};

static bool is_buggy(void)
{
    return !scenario_has("correct");
}

/* With `before` the kernel starts one word early, and else it goes one word too far. */
static void write_words(CUstream stream, struct tensor tensor)
{
    int64_t first = is_buggy() && scenario_has("before") ? -1 : 0;
    LAUNCH(stream, "fill_words", tensor.address, first, tensor.size / 4 + is_buggy(), 7);
}

/* Aligned to 16, 4,004 bytes leave 12 of slack and 4,000 leave none. 4,096 leave none aligned to 512 either.
 */
static size_t victim_size(void)
{
    if (scenario_has("round"))
        return 4096;
    return scenario_has("slack") ? 4004 : 4000;
}

/* The write goes through both redzones, and into the next tensor. */
static void crowded(void)
{
    program_crowd();
    struct tensor victim = allocator_allocate(3000000);
    struct tensor neighbour = allocator_allocate(3000000);
    LAUNCH(NULL, "fill_words", victim.address, 749000, is_buggy() ? 10000 : 1000, 7);
    CHECK(cuCtxSynchronize());
    allocator_free(victim);
    allocator_free(neighbour);
}

static void eager(void)
{
    if (scenario_has("expandable"))
        allocator_configure("expandable_segments:True");
    struct tensor neighbour = program_filled(NULL, 5000, 1);
    struct tensor victim = allocator_allocate(victim_size());
    write_words(NULL, victim);
    CHECK(cuCtxSynchronize());
    allocator_free(victim);
    allocator_free(neighbour);
}

/* cufence unmaps a freed tensor in the background, and a kernel that ran sooner would go unseen. */
static void await_quarantine(void)
{
    for (int waits = 0; getenv("CUFENCE_RUN") && !SIMULATOR(cufence_sim_calls)("cuMemUnmap"); waits++) {
        EXPECT(waits < 30000);
        usleep(1000);
    }
}

static void missing_record_stream(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor output = allocator_allocate(5000);
    struct tensor input = allocator_allocate(4096);
    program_fill(NULL, input, 1);
    scenario_order(NULL, side);
    scenario_hold(side);
    LAUNCH(side, "copy_bytes", output.address, input.address, input.size);
    if (!is_buggy())
        allocator_record_stream(input, side);
    allocator_free(input);
    struct tensor next = program_filled(NULL, 4096, 2);
    CHECK(cuStreamSynchronize(NULL));
    if (is_buggy())
        await_quarantine();
    scenario_release();
    CHECK(cuCtxSynchronize());
    allocator_free(next);
    allocator_free(output);
}

/* The victim is a graph's output, or with `temporary` is freed in the capture. Innocent kernels come before
 * and after the guilty one. */
static void captured(void)
{
    CUstream side = allocator_pooled_stream();
    bool temporary = scenario_has("temporary");
    program_begin_capture(POOL, side);
    struct tensor neighbour = program_filled(side, 5000, 1);
    struct tensor victim = allocator_allocate(victim_size());
    write_words(side, victim);
    if (temporary)
        allocator_free(victim);
    allocator_free(program_filled(side, 6000, 2));
    CUgraphExec graph = program_end_capture(POOL, side);
    program_replay(graph);
    CHECK(cuCtxSynchronize());
    if (!temporary)
        allocator_free(victim);
    allocator_free(neighbour);
    program_destroy_graph(POOL, graph);
}

/* Gives the graph, and where its one temporary ended. */
static CUgraphExec capture_innocent(CUstream stream, size_t size, CUdeviceptr *end)
{
    program_begin_capture(POOL, stream);
    struct tensor temporary = program_filled(stream, size, 1);
    allocator_free(temporary);
    *end = temporary.address + size;
    return program_end_capture(POOL, stream);
}

/* The victim's memory is also that of larger tensors, in an earlier capture and in a later one. With
 * `decoys`, innocent kernels are given the victim too. */
static void shared_memory(void)
{
    CUstream side = allocator_pooled_stream();
    CUdeviceptr earlier_end, later_end;
    /* Without cufence, this keeps the victim from being the first in its segment. */
    program_begin_capture(POOL, side);
    struct tensor neighbour = program_filled(side, 5000, 1);
    CUgraphExec unused = program_end_capture(POOL, side);

    CUgraphExec earlier = capture_innocent(side, 800000, &earlier_end);
    program_begin_capture(POOL, side);
    struct tensor victim = allocator_allocate(victim_size());
    if (scenario_has("decoys"))
        program_fill(side, victim, 0);
    write_words(side, victim);
    if (scenario_has("decoys"))
        LAUNCH(side, "do_nothing", victim.address);
    allocator_free(victim);
    CUgraphExec guilty = program_end_capture(POOL, side);
    CUgraphExec later = capture_innocent(side, 64000, &later_end);
    if (victim.address < earlier_end && victim.address >= later_end - 64000 && earlier_end == later_end)
        puts("the three tensors share memory");

    const CUgraphExec graphs[] = {earlier, later, guilty, later, earlier};
    for (size_t i = 0; i < LENGTH(graphs); i++)
        program_replay(graphs[i]);
    CHECK(cuCtxSynchronize());
    allocator_free(neighbour);
    program_destroy_graph(POOL, unused);
    program_destroy_graph(POOL, earlier);
    program_destroy_graph(POOL, guilty);
    program_destroy_graph(POOL, later);
}

static void graph_input_freed(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor input = allocator_allocate(4096);
    program_fill(NULL, input, 1);
    program_begin_capture(POOL, side);
    struct tensor output = allocator_allocate(5000);
    LAUNCH(side, "copy_bytes", output.address, input.address, input.size);
    CUgraphExec graph = program_end_capture(POOL, side);
    if (is_buggy())
        allocator_free(input);
    struct tensor next = program_filled(NULL, 4096, 2);
    CHECK(cuCtxSynchronize());
    CHECK(cuGraphLaunch(graph, NULL));
    CHECK(cuCtxSynchronize());
    allocator_free(output);
    program_destroy_graph(POOL, graph);
    if (!is_buggy())
        allocator_free(input);
    allocator_free(next);
}

/* Not hidden by the pool: it shows that cufence grants no access which the job did not ask for. */
static void no_peer_access(void)
{
    struct tensor remote = allocator_allocate(4000);
    if (!is_buggy())
        allocator_enable_peer_access(1, 0);
    support_use_device(1);
    LAUNCH(NULL, "fill_words", remote.address, 0, remote.size / 4, 7);
    CHECK(cuCtxSynchronize());
    allocator_free(remote);
}

PROGRAM(SCENARIO(eager), SCENARIO(crowded), SCENARIO(missing_record_stream), SCENARIO(captured),
        SCENARIO(shared_memory), SCENARIO(graph_input_freed), SCENARIO(no_peer_access))
