/* Correct uses of the allocator, outside graphs. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pytorch/programs/program.h"

static void tensors(void)
{
    /* PyTorch's rules change at 512 bytes, 1 MiB and 10 MiB. */
    static const size_t sizes[] = {1, 100, 512, 4004, MIB, MIB + 1, 3000001, 11 * MIB};
    struct tensor made[LENGTH(sizes)];
    books_print_backend();
    for (size_t i = 0; i < LENGTH(sizes); i++)
        made[i] = program_filled(NULL, sizes[i], i + 1);
    books_print_statistics("with all");
    for (size_t i = 0; i < LENGTH(sizes); i += 2)
        allocator_free(made[i]);
    books_print_snapshot("with half");
    for (size_t i = 0; i < LENGTH(sizes); i += 2)
        made[i] = program_filled(NULL, sizes[i], i + 100);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        program_print_sum("tensor", made[i]);
        EXPECT(made[i].address % 16 == 0);
        allocator_free(made[i]);
    }
    books_print_statistics("with none");
    allocator_empty_cache();
    books_print_statistics("with an empty cache");
}

/* It asks nothing of the allocator that one of its backends lacks. */
static void plain(void)
{
    books_print_backend();
    for (int round = 1; round <= 3; round++) {
        struct tensor first = program_filled(NULL, 4000, round), second = program_filled(NULL, 5000, 9);
        program_print_sum("first", first);
        program_print_sum("second", second);
        allocator_free(first);
        allocator_free(second);
    }
    allocator_empty_cache();
}

static void raw(void)
{
    CUstream stream = allocator_pooled_stream();
    struct tensor current = {.address = allocator_raw_alloc(77), .size = 77};
    struct tensor on_stream = {.address = allocator_raw_alloc_with_stream(5000, stream), .size = 5000};
    struct tensor generic = {.address = allocator_raw_allocate(300), .size = 300};
    struct tensor owned = program_filled(NULL, 1000, 4);
    program_fill(NULL, current, 1);
    program_fill(stream, on_stream, 2);
    program_fill(NULL, generic, 3);
    program_print_sum("raw_alloc", current);
    program_print_sum("raw_alloc_with_stream", on_stream);
    program_print_sum("raw_allocate", generic);
    books_print_snapshot("with all");
    EXPECT(allocator_has_raw_deleter(owned));

    /* Either way of freeing goes with any way of allocating. */
    allocator_raw_deallocate(current.address);
    allocator_raw_delete(on_stream.address);
    allocator_raw_deallocate(generic.address);
    allocator_disown(owned);
    allocator_raw_delete(owned.address);
    books_print_statistics("with none");
}

static void size_zero(void)
{
    struct tensor other = program_filled(NULL, 10, 1), empty = allocator_allocate(0);
    EXPECT(empty.owner && !empty.address);
    printf("has the raw deleter: %d\n", allocator_has_raw_deleter(empty));
    allocator_record_stream(empty, allocator_pooled_stream());
    allocator_free(empty);
    EXPECT(!allocator_raw_alloc(0) && !allocator_raw_alloc_with_stream(0, NULL));
    allocator_raw_delete(0);
    books_print_statistics("at the end");
    allocator_free(other);
}

static void *churn(void *value)
{
    support_use_device(0);
    CUstream stream = allocator_pooled_stream();
    allocator_use_stream(stream);
    for (size_t round = 0; round < 100; round++) {
        struct tensor tensor = program_filled(stream, 1000 + round % 7 * 3000, (uintptr_t)value);
        uint8_t last;
        CHECK(cuMemcpyDtoHAsync(&last, tensor.address + tensor.size - 1, 1, stream));
        CHECK(cuStreamSynchronize(stream));
        EXPECT(last == (uintptr_t)value);
        allocator_free(tensor);
        if (round % 40 == 0)
            allocator_empty_cache();
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[4];
    for (uintptr_t i = 0; i < LENGTH(workers); i++)
        EXPECT(pthread_create(&workers[i], NULL, churn, (void *)(i + 1)) == 0);
    for (size_t i = 0; i < LENGTH(workers); i++)
        EXPECT(pthread_join(workers[i], NULL) == 0);
    books_print_allocated("at the end");
}

static void *allocate_there(void *tensor)
{
    *(struct tensor *)tensor = allocator_allocate(5000);
    return NULL;
}

/* A context that the job did not ask for would cost memory on device 0. */
static void *free_there(void *tensor)
{
    CUcontext context;
    allocator_free(*(struct tensor *)tensor);
    CHECK(cuCtxGetCurrent(&context));
    printf("the freeing thread has %s context\n", context ? "a" : "no");
    return NULL;
}

static void on_new_thread(void *(*work)(void *), struct tensor *tensor)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work, tensor) == 0 && pthread_join(thread, NULL) == 0);
}

static void thread_without_context(void)
{
    struct tensor tensor = program_filled(NULL, 4000, 1);
    on_new_thread(free_there, &tensor);
    /* PyTorch has a block cached, so it calls nothing that would give this thread a context. */
    on_new_thread(allocate_there, &tensor);
    program_fill(NULL, tensor, 2);
    program_print_sum("from the other thread", tensor);
    allocator_free(tensor);
    books_print_statistics("at the end");
}

/* A data loader's worker does this when it collects garbage. */
static void free_in_child(void)
{
    struct tensor tensor = program_filled(NULL, 4000, 1);
    CHECK(cuCtxSynchronize());
    pid_t child = fork();
    if (child == 0) {
        allocator_free(tensor);
        puts("the child has freed it");
        _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    program_print_sum("in the parent", tensor);
    books_print_statistics("in the parent");
    allocator_free(tensor);
}

static void record_stream(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor input = program_filled(NULL, 4096, 1), output = program_filled(NULL, 4096, 0);
    scenario_order(NULL, side);
    scenario_hold(side);
    LAUNCH(side, "copy_bytes", output.address, input.address, input.size);
    if (scenario_has("generic"))
        allocator_record_generic_stream(input, side);
    else
        allocator_record_stream(input, side);
    allocator_free(input);

    struct tensor next = program_filled(NULL, 4096, 2);
    EXPECT(next.address != input.address);
    CHECK(cuStreamSynchronize(NULL));
    books_print_snapshot("while the kernel is pending");
    scenario_release();
    program_print_sum("output", output);

    allocator_free(program_filled(NULL, 4096, 3));
    books_print_statistics("when the kernel is done");
    allocator_free(next);
    allocator_free(output);
}

static void record_foreign(void)
{
    CUstream side = allocator_pooled_stream();
    CUdeviceptr outside;
    CHECK(cuMemAlloc(&outside, 4096));
    struct tensor own = program_filled(NULL, 4096, 1);
    const CUdeviceptr addresses[] = {outside, own.address, own.address + 64};
    for (size_t i = 0; i < LENGTH(addresses); i++) {
        struct tensor foreign = allocator_wrap(addresses[i], 64);
        allocator_record_stream(foreign, side);
        allocator_free(foreign);
    }
    program_print_sum("still there", own);
    allocator_free(own);
    books_print_snapshot("with nothing pending");
    CHECK(cuMemFree(outside));
}

static void destroyed_stream(void)
{
    CUstream external = scenario_stream();
    allocator_use_stream(external);
    struct tensor survivor = program_filled(external, 4000, 1);
    allocator_free(program_filled(external, 4000, 2));
    CHECK(cuStreamSynchronize(external));
    allocator_use_stream(NULL);
    CHECK(cuStreamDestroy(external));

    program_print_sum("survivor", survivor);
    allocator_free(survivor);
    struct tensor next = program_filled(NULL, 4000, 3);
    program_print_sum("next", next);
    allocator_free(next);
    allocator_empty_cache();
    books_print_statistics("at the end");
}

static void disabled(void)
{
    struct tensor before = program_filled(NULL, 4000, 1), kept = program_filled(NULL, 4000, 2);
    allocator_enable(false);
    struct tensor during = program_filled(NULL, 5000, 3);
    allocator_raw_delete(allocator_raw_alloc(77));
    allocator_record_stream(during, allocator_pooled_stream());
    allocator_free(before);
    books_print_statistics("while disabled");
    allocator_enable(true);
    struct tensor after = program_filled(NULL, 6000, 4);
    const struct tensor live[] = {kept, during, after};
    for (size_t i = 0; i < LENGTH(live); i++) {
        program_print_sum("tensor", live[i]);
        allocator_free(live[i]);
    }
    books_print_statistics("at the end");
}

static void check_at_exit(void)
{
    allocator_free(program_filled(NULL, 4000, 1));
    allocator_check_at_exit();
}

PROGRAM(SCENARIO(check_at_exit), SCENARIO(tensors), SCENARIO(plain), SCENARIO(raw), SCENARIO(size_zero),
        SCENARIO(threads), SCENARIO(thread_without_context), SCENARIO(free_in_child), SCENARIO(record_stream),
        SCENARIO(record_foreign), SCENARIO(destroyed_stream), SCENARIO(disabled))
