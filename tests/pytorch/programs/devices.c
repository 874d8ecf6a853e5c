/* Correct programs on two devices. */
#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1
};

static void print_both_devices(const char *when)
{
    for (int device = 0; device < 2; device++) {
        support_use_device(device);
        books_print_statistics(when);
    }
}

static void copies(void)
{
    struct tensor source = program_filled(NULL, 4000, 3);
    CHECK(cuCtxSynchronize());
    support_use_device(1);
    struct tensor target = allocator_allocate(4000), larger = program_filled(NULL, 3 * MIB, 1);
    allocator_copy(target, 1, source, 0, false);
    program_print_sum("on device 1", target);
    books_print_snapshot("of both");

    /* Each is freed while the other device is current. */
    allocator_free(source);
    support_use_device(0);
    allocator_free(target);
    allocator_free(larger);
    struct tensor next = program_filled(NULL, 4000, 5);
    program_print_sum("on device 0", next);
    allocator_free(next);
    allocator_empty_cache();
    print_both_devices("at the end");
}

/* Peer access reaches what was allocated before it was enabled, what comes after, and private pools. */
static void peer_access(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor before = program_filled(NULL, 4000, 1);
    allocator_enable_peer_access(1, 0);
    struct tensor after = program_filled(NULL, 21 * MIB, 2);
    program_begin_capture(POOL, side);
    struct tensor captured = program_filled(side, 5000, 3);
    CUgraphExec graph = program_end_capture(POOL, side);
    program_replay(graph);
    CHECK(cuCtxSynchronize());

    support_use_device(1);
    struct tensor target = allocator_allocate(before.size);
    allocator_copy(target, 1, before, 0, true);
    const struct tensor all[] = {target, before, after, captured};
    for (size_t i = 0; i < LENGTH(all); i++) {
        program_print_sum("read by device 1", all[i]);
        allocator_free(all[i]);
    }
    support_use_device(0);
    program_destroy_graph(POOL, graph);
    allocator_empty_cache();
    print_both_devices("at the end");
}

/* A pool's name means another pool on each device. */
static void pool_on_each(void)
{
    CUgraphExec graphs[2];
    struct tensor outputs[2];
    for (int device = 0; device < 2; device++) {
        support_use_device(device);
        CUstream side = allocator_pooled_stream();
        program_begin_capture(POOL, side);
        outputs[device] = program_filled(side, 4000, device + 1);
        allocator_free(program_filled(side, 4000, 9));
        graphs[device] = program_end_capture(POOL, side);
    }
    for (int device = 0; device < 2; device++) {
        support_use_device(device);
        program_replay(graphs[device]);
        program_print_sum("output", outputs[device]);
        allocator_free(outputs[device]);
        program_destroy_graph(POOL, graphs[device]);
        allocator_empty_cache();
        books_print_snapshot("after a release");
    }
}

PROGRAM(SCENARIO(copies), SCENARIO(peer_access), SCENARIO(pool_on_each))
