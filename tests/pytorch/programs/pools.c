/* Correct uses of private pools, with real captures and replays. */
#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1,
    OTHER_POOL = 2
};

static void copy(CUstream stream, struct tensor to, struct tensor from)
{
    LAUNCH(stream, "copy_bytes", to.address, from.address, to.size < from.size ? to.size : from.size);
}

/* Passes the input through a chain of temporaries, as layers do. Each is freed once the next is made. */
static struct tensor run_layers(CUstream stream, struct tensor input)
{
    struct tensor last = allocator_allocate(input.size);
    copy(stream, last, input);
    for (size_t layer = 4; layer-- > 0;) {
        struct tensor next = program_filled(stream, input.size + layer * 1000, 0);
        copy(stream, next, last);
        allocator_free(last);
        last = next;
    }
    return last;
}

static void temporaries(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor input = allocator_allocate(4004);
    program_begin_capture(POOL, side);
    struct tensor output = run_layers(side, input);
    CUgraphExec graph = program_end_capture(POOL, side);
    books_print_snapshot("after the capture");
    for (int value = 1; value <= 3; value++) {
        /* An eager tensor must not get the memory of a temporary. */
        struct tensor bystander = program_filled(NULL, input.size, 9);
        program_fill(NULL, input, value);
        program_replay(graph);
        program_print_sum("output", output);
        program_print_sum("bystander", bystander);
        allocator_free(bystander);
        allocator_empty_cache();
    }
    allocator_free(output);
    program_destroy_graph(POOL, graph);
    allocator_free(input);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

/* A server captures one graph for each batch size into one pool, the largest first. */
static void shared(void)
{
    static const size_t sizes[] = {1200000, 300000, 20000, 4004, 100};
    struct tensor input = allocator_allocate(sizes[0]), outputs[LENGTH(sizes)];
    CUgraphExec graphs[LENGTH(sizes)];
    CUstream side = allocator_pooled_stream();
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        program_begin_capture(POOL, side);
        outputs[i] = run_layers(side, (struct tensor){.address = input.address, .size = sizes[i]});
        graphs[i] = program_end_capture(POOL, side);
    }
    books_print_statistics("after the captures");
    for (size_t step = 0; step < 2 * LENGTH(sizes); step++) {
        size_t batch = step * 3 % LENGTH(sizes);
        program_fill(NULL, input, step + 1);
        program_replay(graphs[batch]);
        program_print_sum("output", outputs[batch]);
    }
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        allocator_free(outputs[i]);
        program_destroy_graph(POOL, graphs[i]);
    }
    allocator_free(input);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

static void print_pointer_attributes(CUdeviceptr address)
{
    unsigned type;
    int device;
    CUdeviceptr on_device;
    CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address));
    CHECK(cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address));
    CHECK(cuPointerGetAttribute(&on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address));
    printf("memory type %u, device %d, same address %d\n", type, device, on_device == address);
}

/* A server frees a graph's output so that later captures can use the memory, and goes on using the pointer.
 */
static void borrowed(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor input = program_filled(NULL, 4004, 3), result = allocator_allocate(4004);
    program_begin_capture(POOL, side);
    struct tensor output = run_layers(side, input);
    allocator_free(output);
    CUgraphExec first = program_end_capture(POOL, side);

    program_begin_capture(POOL, side);
    allocator_free(program_filled(side, 100, 7));
    CUgraphExec second = program_end_capture(POOL, side);

    /* A later piece of the model reads it in a graph too. */
    program_begin_capture(OTHER_POOL, side);
    copy(side, result, output);
    CUgraphExec reader = program_end_capture(OTHER_POOL, side);

    for (int round = 0; round < 2; round++) {
        uint8_t bytes[4004];
        program_replay(second);
        program_replay(first);
        program_print_sum("given to a kernel", output);
        CHECK(cuMemcpyDtoH(bytes, output.address, sizeof bytes));
        printf("given to a copy: %d to %d\n", bytes[0], bytes[sizeof bytes - 1]);
        print_pointer_attributes(output.address);
        CHECK(cuMemsetD8Async(output.address, 5, output.size, NULL));
        program_replay(reader);
        program_print_sum("given to a graph", result);
        allocator_empty_cache();
    }
    program_destroy_graph(OTHER_POOL, reader);
    program_destroy_graph(POOL, second);
    program_destroy_graph(POOL, first);
    allocator_free(input);
    allocator_free(result);
}

static void record_stream_in_capture(void)
{
    CUstream side = allocator_pooled_stream(), branch = allocator_pooled_stream();
    struct tensor output = allocator_allocate(4096);
    program_begin_capture(POOL, side);
    struct tensor temporary = program_filled(side, 4096, 1);
    scenario_order(side, branch);
    LAUNCH(branch, "sleep_for", 2);
    copy(branch, output, temporary);
    allocator_record_stream(temporary, branch);
    allocator_free(temporary);
    struct tensor next = program_filled(side, 4096, 2);
    EXPECT(next.address != temporary.address);
    scenario_order(branch, side);
    allocator_free(program_filled(side, 4096, 3));
    CUgraphExec graph = program_end_capture(POOL, side);

    books_print_snapshot("after the capture");
    for (int round = 0; round < 2; round++) {
        program_replay(graph);
        program_print_sum("output", output);
        program_print_sum("next", next);
    }
    allocator_free(next);
    program_destroy_graph(POOL, graph);
    allocator_free(output);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

/* Another library's capture, of which the allocator is not told. */
static void capture_without_pool(void)
{
    CUstream side = allocator_pooled_stream();
    CUgraph captured;
    CUgraphExec graph;
    allocator_use_stream(side);
    CHECK(cuStreamBeginCapture(side, CU_STREAM_CAPTURE_MODE_RELAXED));
    struct tensor tensor = program_filled(side, 4004, 6);
    CHECK(cuStreamEndCapture(side, &captured));
    CHECK(cuGraphInstantiate(&graph, captured, 0));
    CHECK(cuGraphDestroy(captured));
    books_print_snapshot("after the capture");
    for (int round = 0; round < 2; round++) {
        program_fill(NULL, tensor, 0);
        program_replay(graph);
        program_print_sum("tensor", tensor);
    }
    CHECK(cuGraphExecDestroy(graph));
    allocator_free(tensor);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

/* While one stream captures, tensors of another come and go outside the pool. */
static void eager_beside_capture(void)
{
    CUstream side = allocator_pooled_stream(), other = allocator_pooled_stream();
    allocator_use_stream(other);
    struct tensor garbage = program_filled(other, 4000, 1);
    program_begin_capture(POOL, side);
    struct tensor captured = program_filled(side, 4000, 2);
    allocator_free(garbage);
    allocator_use_stream(other);
    struct tensor eager = program_filled(other, 5000, 3);
    CUgraphExec graph = program_end_capture(POOL, side);
    program_replay(graph);
    program_print_sum("captured", captured);
    program_print_sum("eager", eager);
    books_print_snapshot("after the capture");
    allocator_free(captured);
    allocator_free(eager);
    program_destroy_graph(POOL, graph);
}

static void release(void)
{
    CUstream side = allocator_pooled_stream();
    program_begin_capture(POOL, side);
    struct tensor temporary = allocator_allocate(256 * MIB), output = allocator_allocate(128 * MIB);
    LAUNCH(side, "fill_bytes", temporary.address, 0, 1000, 4);
    LAUNCH(side, "copy_bytes", output.address, temporary.address, 1000);
    allocator_free(temporary);
    CUgraphExec graph = program_end_capture(POOL, side);
    allocator_empty_cache();
    program_print_device_memory("with the graph");
    program_replay(graph);
    CHECK(cuCtxSynchronize());

    program_destroy_graph(POOL, graph);
    allocator_empty_cache();
    program_print_device_memory("with only its output");
    program_print_sum("output", (struct tensor){.address = output.address, .size = 1000});
    allocator_free(output);
    allocator_empty_cache();
    program_print_device_memory("with nothing");
    books_print_statistics("at the end");
}

static struct tensor find_restored(const struct checkpoint_delta *delta, struct tensor original)
{
    struct tensor found = {0};
    for (size_t i = 0; i < delta->restored_count; i++)
        if (delta->restored[i].address == original.address)
            found = delta->restored[i];
    EXPECT(found.address && allocator_has_raw_deleter(found));
    found.size = original.size;
    return found;
}

static bool was_freed(const struct checkpoint_delta *delta, struct tensor tensor)
{
    for (size_t i = 0; i < delta->freed_count; i++)
        if (delta->freed[i] == tensor.address)
            return true;
    return false;
}

/* What torch.compile's graph trees do to record a second branch after one graph. */
static void checkpoints(void)
{
    CUstream side = allocator_pooled_stream();
    program_begin_capture(POOL, side);
    struct tensor outputs[] = {program_filled(side, 3000001, 1), program_filled(side, 100, 2)};
    CUgraphExec trunk = program_end_capture(POOL, side);
    EXPECT(allocator_live_tensors_are(POOL, outputs, 2));
    EXPECT(!allocator_live_tensors_are(POOL, outputs, 1));
    allocator_save_checkpoint(POOL);

    /* The first branch may take the memory of the large output. The small one stays alive. */
    allocator_free(outputs[0]);
    EXPECT(allocator_live_tensors_are(POOL, &outputs[1], 1));
    program_begin_capture(POOL, side);
    struct tensor first_result = program_filled(side, 2500000, 3);
    CUgraphExec first_branch = program_end_capture(POOL, side);

    allocator_disown(first_result);
    allocator_disown(outputs[1]);
    struct checkpoint_delta delta = allocator_restore_checkpoint();
    printf("%zu freed, %zu restored\n", delta.freed_count, delta.restored_count);
    EXPECT(was_freed(&delta, first_result) && was_freed(&delta, outputs[1]));
    for (size_t i = 0; i < LENGTH(outputs); i++)
        outputs[i] = find_restored(&delta, outputs[i]);
    EXPECT(allocator_live_tensors_are(POOL, outputs, 2));
    books_print_snapshot("after restoring");

    /* The second branch must leave both outputs alone. */
    program_begin_capture(POOL, side);
    struct tensor second_result = program_filled(side, 2500000, 4);
    allocator_free(program_filled(side, 100, 5));
    CUgraphExec second_branch = program_end_capture(POOL, side);

    program_replay(trunk);
    program_replay(first_branch);
    program_print_sum("first result", first_result);
    program_replay(trunk);
    program_replay(second_branch);
    program_print_sum("second result", second_result);
    for (size_t i = 0; i < LENGTH(outputs); i++) {
        program_print_sum("output", outputs[i]);
        allocator_free(outputs[i]);
    }
    allocator_free(second_result);
    EXPECT(allocator_live_tensors_are(POOL, NULL, 0));
    program_destroy_graph(POOL, second_branch);
    program_destroy_graph(POOL, first_branch);
    program_destroy_graph(POOL, trunk);
    allocator_empty_cache();
    /* The peaks differ between native runs: PyTorch restores segments in the order of a hash table. */
    books_print_allocated("at the end");
    books_print_snapshot("at the end");
}

/* Graph trees warm a model up in their pool, and a plain MemPool is used like this too. */
static void pool_without_capture(void)
{
    CUstream side = allocator_pooled_stream();
    allocator_use_stream(side);
    struct tensor input = program_filled(side, 4004, 2);
    allocator_begin_routing(POOL, side);
    struct tensor output = run_layers(side, input);
    allocator_end_routing(POOL, side);
    program_print_sum("output", output);
    books_print_snapshot("with the pool");
    allocator_free(output);
    allocator_free(input);
    allocator_release_pool(POOL);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

static struct tensor own_segment;

static CUdeviceptr allocate_segment(size_t size)
{
    printf("the pool's allocator is asked for %zu bytes\n", size);
    own_segment.size = size;
    CHECK(cuMemAlloc(&own_segment.address, size));
    return own_segment.address;
}

static void free_segment(CUdeviceptr address)
{
    puts("the pool's allocator gets its segment back");
    EXPECT(address == own_segment.address);
    CHECK(cuMemFree(address));
}

/* Such memory is special, for example registered with a network card, so the tensors must really lie in it.
 */
static void use_own_pool(void)
{
    struct tensor made[] = {program_filled(NULL, 4000, 1), program_filled(NULL, 5000, 2)};
    allocator_record_stream(made[0], allocator_pooled_stream());
    books_print_snapshot("with the pool");
    for (size_t i = 0; i < LENGTH(made); i++) {
        EXPECT(made[i].address - own_segment.address < own_segment.size);
        EXPECT(allocator_has_raw_deleter(made[i]));
        program_print_sum("in the pool", made[i]);
        allocator_free(made[i]);
    }
}

static void own_allocator(void)
{
    allocator_with_own_pool((struct memory_source){allocate_segment, free_segment}, use_own_pool);
    struct tensor outside = program_filled(NULL, 4000, 3);
    program_print_sum("outside the pool", outside);
    allocator_free(outside);
    books_print_statistics("at the end");
}

PROGRAM(SCENARIO(temporaries), SCENARIO(shared), SCENARIO(borrowed), SCENARIO(record_stream_in_capture),
        SCENARIO(capture_without_pool), SCENARIO(eager_beside_capture), SCENARIO(release),
        SCENARIO(checkpoints), SCENARIO(pool_without_capture), SCENARIO(own_allocator))
