/* Correct programs that give memory back, or run out of it. They expect a device of 1 GiB. */
#include "tests/pytorch/programs/program.h"

static void empty_cache(void)
{
    struct tensor kept = allocator_allocate(256 * MIB);
    struct tensor first = allocator_allocate(128 * MIB), second = allocator_allocate(256 * MIB);
    /* Memory that no launch ever needed is given back within 50 ms. */
    LAUNCH(NULL, "fill_words", first.address, 0, 1, 7);
    program_print_device_memory("with three tensors");
    allocator_free(first);
    allocator_free(second);
    CHECK(cuCtxSynchronize());
    program_print_device_memory("with two of them cached");
    allocator_empty_cache();
    program_print_device_memory("with an empty cache");
    allocator_free(kept);
    allocator_empty_cache();
    program_print_device_memory("with nothing");
    books_print_statistics("at the end");
}

static void recover(void)
{
    struct tensor tensor = program_filled(NULL, 4 * MIB, 5);
    program_print_sum("after the error", tensor);
    allocator_free(tensor);
    books_print_allocated("after recovering");
}

static void too_large(void)
{
    books_observe_out_of_memory();
    struct tensor held = allocator_allocate(600 * MIB);
    EXPECT(held.address);
    EXPECT(!allocator_allocate(600 * MIB).address);
    EXPECT(!allocator_allocate(1024 * GIB).address);
    books_print_statistics("after two errors");
    allocator_free(held);

    /* This fits only once the cached block has been given back. */
    struct tensor larger = allocator_allocate(800 * MIB);
    EXPECT(larger.address);
    allocator_free(larger);
    recover();
}

static void over_fraction(void)
{
    books_observe_out_of_memory();
    allocator_set_fraction(0.25);
    struct tensor held = allocator_allocate(200 * MIB);
    EXPECT(held.address);
    EXPECT(!allocator_allocate(100 * MIB).address);
    books_print_statistics("after the error");
    program_print_device_memory("after the error");
    allocator_free(held);
    recover();
}

/* Takes all that the driver has, as another library might. Gives the number of buffers. */
static size_t fill_device(CUdeviceptr *buffers, size_t limit)
{
    size_t count = 0;
    for (size_t size = 512 * MIB; size >= 2 * MIB; size /= 2)
        while (count < limit && cuMemAlloc(&buffers[count], size) == CUDA_SUCCESS)
            count++;
    EXPECT(count < limit);
    return count;
}

/* PyTorch cuts these tensors from a segment of 20 MiB, so its books have room that the device lacks. How many
 * more fit is not printed: under cufence that room has no memory behind it. */
static void full_with_cached_block(void)
{
    books_observe_out_of_memory();
    struct tensor first = program_filled(NULL, 4 * MIB, 1), more[16];
    CUdeviceptr ballast[32];
    size_t ballast_count = fill_device(ballast, LENGTH(ballast)), count = 0;
    books_print_allocated("before the error");
    while ((more[count] = allocator_allocate(4 * MIB)).address)
        EXPECT(++count < LENGTH(more));
    while (count)
        allocator_free(more[--count]);
    books_print_allocated("after the error");
    while (ballast_count)
        CHECK(cuMemFree(ballast[--ballast_count]));
    recover();
    program_print_sum("first", first);
    allocator_free(first);
}

/* The small tensor pins the first segment, unless segments can grow and shrink. */
static void fragmented(void)
{
    allocator_set_fraction(0.5);
    allocator_free(allocator_allocate(400 * MIB));
    struct tensor small = allocator_allocate(40 * MIB), large = allocator_allocate(420 * MIB);
    printf("the large tensor %s\n", large.address ? "fits" : "does not fit");
    books_print_statistics("with both");
    allocator_free(small);
    allocator_free(large);
    allocator_empty_cache();
    program_print_device_memory("with nothing");
}

static void switch_to_expandable(void)
{
    struct tensor before = program_filled(NULL, 4000, 1);
    allocator_configure("expandable_segments:True");
    struct tensor during = program_filled(NULL, 3 * MIB, 2);
    allocator_configure("expandable_segments:False");
    struct tensor after = program_filled(NULL, 21 * MIB, 3);
    books_print_snapshot("with all");
    const struct tensor all[] = {before, during, after};
    for (size_t i = 0; i < LENGTH(all); i++) {
        program_print_sum("tensor", all[i]);
        allocator_free(all[i]);
    }
    allocator_empty_cache();
    books_print_statistics("at the end");
}

PROGRAM(SCENARIO(empty_cache), SCENARIO(too_large), SCENARIO(over_fraction), SCENARIO(full_with_cached_block),
        SCENARIO(fragmented), SCENARIO(switch_to_expandable))
