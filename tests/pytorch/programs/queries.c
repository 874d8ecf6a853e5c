/* Correct programs that are given a tensor's address by the allocator's tools, or give it to them. */
#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1
};

static void allocate_and_free(void)
{
    struct tensor made[3];
    for (size_t i = 0; i < LENGTH(made); i++) {
        made[i] = allocator_allocate(4000 + i * MIB);
        EXPECT(books_last_profiled_address() == made[i].address);
    }
    for (size_t i = 0; i < LENGTH(made); i++) {
        allocator_free(made[i]);
        EXPECT(books_last_profiled_address() == made[i].address);
    }
}

static void profiler(void)
{
    books_profile(allocate_and_free);
}

static void history(void)
{
    books_record_history();
    struct tensor small = allocator_allocate(4000), large = allocator_allocate(3 * MIB);
    allocator_free(large);
    allocator_empty_cache();
    allocator_free(small);
    books_print_history();
}

static void context_for_pointer(void)
{
    books_record_history();
    struct tensor first = allocator_allocate(4000), second = allocator_allocate(5000);
    books_print_context_of(first.address);
    books_print_context_of(second.address);
    books_print_context_of(second.address + 64);
    books_print_context_of((uintptr_t)&first);
    allocator_free(first);
    books_print_context_of(first.address);
    allocator_free(second);
}

static void annotate(void)
{
    books_record_history();
    struct tensor first = allocator_allocate(4000), second = allocator_allocate(5000);
    books_annotate(second.address, "weights");
    books_print_history();
    allocator_free(first);
    allocator_free(second);
}

static void stream_info(void)
{
    CUstream side = allocator_pooled_stream();
    allocator_use_stream(side);
    struct tensor eager = allocator_allocate(4000);
    program_begin_capture(POOL, side);
    struct tensor captured = program_filled(side, 4000, 1);
    CUgraphExec graph = program_end_capture(POOL, side);
    books_print_stream_of(eager.address, side);
    books_print_stream_of(captured.address, side);
    books_print_stream_of(eager.address + 64, side);
    books_print_stream_of((uintptr_t)&eager, side);
    allocator_free(eager);
    allocator_free(captured);
    program_destroy_graph(POOL, graph);
}

/* A job frees a tensor's storage for a while, and wants it back where its graphs expect it. */
static void allocate_at_address(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor neighbour = program_filled(NULL, 4000, 1), original = program_filled(NULL, 5000, 2);
    CUgraphExec graph = NULL;
    if (scenario_has("in_graph")) {
        program_begin_capture(POOL, side);
        program_fill(side, original, 4);
        graph = program_end_capture(POOL, side);
    }
    allocator_free(original);
    if (scenario_has("after_others"))
        for (size_t size = 1000; size < 10000; size += 1000)
            allocator_free(program_filled(NULL, size, 9));
    struct tensor again = allocator_allocate_at(original.size, original.address);
    EXPECT(again.address == original.address);
    program_fill(NULL, again, 3);
    if (graph)
        program_replay(graph);
    program_print_sum("again", again);
    books_print_snapshot("with both");
    if (graph)
        program_destroy_graph(POOL, graph);
    allocator_free(again);
    allocator_free(neighbour);
    books_print_statistics("at the end");
}

static void allocate_at_address_in_pool(void)
{
    CUstream side = allocator_pooled_stream();
    program_begin_capture(POOL, side);
    struct tensor original = program_filled(side, 5000, 4);
    CUgraphExec graph = program_end_capture(POOL, side);
    allocator_free(original);

    program_begin_capture(POOL, side);
    allocator_free(program_filled(side, 9000, 1));
    struct tensor again = allocator_allocate_at(original.size, original.address);
    CUgraphExec other = program_end_capture(POOL, side);
    EXPECT(again.address == original.address);
    program_replay(other);
    program_replay(graph);
    program_print_sum("again", again);
    books_print_snapshot("with it");
    allocator_free(again);
    program_destroy_graph(POOL, other);
    program_destroy_graph(POOL, graph);
}

PROGRAM(SCENARIO(profiler), SCENARIO(history), SCENARIO(context_for_pointer), SCENARIO(annotate),
        SCENARIO(stream_info), SCENARIO(allocate_at_address), SCENARIO(allocate_at_address_in_pool))
