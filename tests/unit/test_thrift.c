/* What the automatic budget spends, and the arena of a full device. The checker runs after every call. */
#include <stdlib.h>

#include "interpose/heap/arena.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"
#include "tests/checked/heap_checker.h"
#include "tests/sim/inspect.h"
#include "tests/unit/core.h"

#define MIB (UINT64_C(1) << 20)
#define AUTOMATIC ((option_share){.automatic = true})

enum {
    LAYERS = 60
};

static struct heap *heap;
static struct context *context;
static struct stream *stream;
static struct site site = {.id = 1}, other_site = {.id = 2};

static void start(const char *memory, option_share budget)
{
    setenv("CUFENCE_SIM_MEMORY", memory, true);
    context = core_start();
    stream = core_stream(CU_STREAM_NON_BLOCKING);
    heap = core_heap((struct heap_config){.budget = budget});
}

static uint64_t allocate_from(struct site *from, uint64_t size, struct stream *on)
{
    CUdeviceptr address;
    struct heap_request request = {size, 16,      heap_tensor_pool(heap, context->device),
                                   from, context, .stream = on};
    ck_assert_int_eq(heap_allocate(heap, &request, &address), CUDA_SUCCESS);
    lock_take(&main_lock);
    heap_use(heap, &(struct pointer_arguments){1, .addresses = {address}}, order_advance(on));
    lock_drop(&main_lock);
    ck_assert_pstr_eq(heap_checker_run(heap), NULL);
    return address;
}

static uint64_t allocate(uint64_t size)
{
    return allocate_from(&site, size, stream);
}

static void release_on(uint64_t address, struct stream *on)
{
    ck_assert_int_eq(heap_free(heap, address, on, 0), CUDA_SUCCESS);
    ck_assert_pstr_eq(heap_checker_run(heap), NULL);
}

static struct geometry geometry_at(uint64_t address)
{
    return LOCKED(space_slot_at(&heap->space, address)->geometry);
}

static bool has_note(const char *part)
{
    bool found = false;
    lock_take(&main_lock);
    for (uint32_t id = 1; id <= journal_count(SECTION_NOTES); id++)
        found |= strstr(journal_text(*(uint32_t *)journal_record(SECTION_NOTES, id)), part) != NULL;
    lock_drop(&main_lock);
    return found;
}

START_TEST(many_weights_of_one_shape_leave_guards_for_other_shapes_and_sites)
{
    start("80G", AUTOMATIC);
    for (int i = 0; i < 2000; i++)
        allocate(1024);
    ck_assert_uint_le(cufence_sim_mapped_bytes(), 140 * MIB);
    ck_assert(has_note("--budget 5%"));
    ck_assert(geometry_at(allocate_from(&other_site, 1024, stream)).guarded);
    uint64_t first = allocate(2048), second = allocate(2048);
    ck_assert(geometry_at(first).guarded && geometry_at(second).guarded &&
              !geometry_at(allocate(2048)).guarded);
    release_on(first, stream);
    ck_assert(geometry_at(allocate(2048)).guarded);
}
END_TEST

START_TEST(a_chosen_budget_goes_to_any_buffer)
{
    start("80G", (option_share){.percent = 5});
    for (int i = 0; i < 500; i++)
        ck_assert(geometry_at(allocate(1024)).guarded);
}
END_TEST

START_TEST(only_a_long_run_of_new_sizes_goes_without_some_paint)
{
    start("80G", AUTOMATIC);
    int unpainted = 0;
    for (uint64_t i = 0; i < 3000; i++) {
        CUdeviceptr address;
        struct heap_request request = {4096 + 16 * i, 16,      heap_tensor_pool(heap, context->device),
                                       &site,         context, .stream = stream};
        if (i >= 300) /* as if those before had come at once, however slow this machine is */
            LOCKED(heap->repaints_paid_until = UINT64_MAX);
        ck_assert_int_eq(heap_allocate(heap, &request, &address), CUDA_SUCCESS);
        bool painted = LOCKED(space_slot_at(&heap->space, address)->paint.present);
        ck_assert(geometry_at(address).guarded && (painted || i >= 288));
        unpainted += !painted;
        ck_assert_int_eq(heap_free(heap, address, stream, 0), CUDA_SUCCESS);
    }
    ck_assert_int_gt(unpainted, 2000);
    ck_assert(has_note("--mode strict"));
    uint64_t from_a_new_line = allocate_from(&other_site, 1000, stream);
    ck_assert(LOCKED(space_slot_at(&heap->space, from_a_new_line)->paint.present));
}
END_TEST

START_TEST(workspaces_of_many_sizes_come_to_share_one_slot)
{
    static const uint64_t sizes[] = {40, 70, 120, 280, 50};
    start("80G", AUTOMATIC);
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < COUNT(sizes); i++) {
            release_on(allocate(sizes[i] * MIB), stream);
            ck_assert_int_eq(waits_for_context(context), CUDA_SUCCESS);
            heap_sweep_all(heap, context);
            heap_trim_idle(heap);
        }
    ck_assert_uint_eq(cufence_sim_mapped_bytes(), 280 * MIB);
    ck_assert_uint_eq(core_calls("cuMemCreate"), 4);
}
END_TEST

START_TEST(a_large_workspace_lies_on_cache_lines_from_its_second_time)
{
    start("80G", AUTOMATIC);
    uint64_t size = 20 * MIB + 16, first = allocate(size);
    release_on(first, stream);
    ck_assert_uint_eq(first % 128, 128 - 16);
    ck_assert_uint_eq(allocate(size) % 128, 0);
    ck_assert_uint_eq(allocate(MIB + 16) % 128, 128 - 16);
    ck_assert_uint_eq(allocate_from(&other_site, size, stream) % 128, 128 - 16);
}
END_TEST

/* Returns the address of the last. */
static uint64_t allocate_and_free(int times)
{
    uint64_t address = 0;
    while (times--)
        release_on(address = allocate(4096), stream);
    return address;
}

static bool was_renewed(uint64_t address)
{
    return LOCKED(space_slot_at(&heap->space, address)->renewed);
}

START_TEST(only_a_long_clean_site_gets_its_slot_again_without_a_scan)
{
    start("80G", AUTOMATIC);
    for (int i = 0; i < 128; i++)
        ck_assert(!was_renewed(allocate_and_free(1)));
    uint64_t address = allocate_and_free(2), scans = core_calls("cuLaunchKernel");
    ck_assert(was_renewed(address));
    ck_assert_uint_eq(allocate_and_free(100), address);
    ck_assert_uint_eq(core_calls("cuLaunchKernel"), scans);
    if (_i == 3)
        LOCKED((heap_note_damage(heap), 0));
    ck_assert(!was_renewed(_i == 0   ? allocate(4112)
                           : _i == 1 ? allocate_from(&other_site, 4096, stream)
                           : _i == 2 ? allocate_from(&site, 4096, core_stream(CU_STREAM_NON_BLOCKING))
                                     : allocate(4096)));
}
END_TEST

START_TEST(a_site_with_several_buffers_gets_each_of_their_slots_again)
{
    static const uint64_t sizes[] = {4096, 8192, 4096};
    uint64_t addresses[COUNT(sizes)];
    start("80G", AUTOMATIC);
    for (int round = 0; round < 60; round++) {
        for (int i = 0; i < COUNT(sizes); i++) {
            addresses[i] = allocate(sizes[i]);
            ck_assert(round < 50 || was_renewed(addresses[i]));
        }
        for (int i = 0; i < COUNT(sizes); i++)
            release_on(addresses[i], stream);
    }
}
END_TEST

/* Each layer keeps a tensor until the end, as in a forward pass. The longest fills most of 1 GiB. */
static uint64_t step(unsigned sixteenths)
{
    uint64_t kept[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++)
        kept[layer] = allocate(sixteenths * (MIB - 4096));
    for (int layer = LAYERS; layer--;)
        release_on(kept[layer], stream);
    return kept[0];
}

static void crowd(void)
{
    static const unsigned lengths[] = {16, 9, 14, 7, 12, 16};
    for (int i = 0; i < COUNT(lengths); i++)
        step(lengths[i]);
}

START_TEST(on_a_full_device_changing_sizes_stop_needing_the_driver)
{
    start("1G", AUTOMATIC);
    crowd();
    step(16);
    uint64_t made = core_calls("cuMemCreate");
    for (unsigned sixteenths = 5; sixteenths < 16; sixteenths++)
        step(sixteenths);
    ck_assert_uint_eq(core_calls("cuMemCreate"), made);
    ck_assert(has_note("The GPU was nearly full"));
}
END_TEST

static uint64_t own_launches(void)
{
    CHECK(driver.cuCtxSynchronize());
    return cufence_sim_launches(REDZONE_KERNEL);
}

START_TEST(layers_of_a_new_size_are_painted_several_at_a_time)
{
    uint64_t size = _i ? 10 * MIB + 16 : 5008;
    start("1G", AUTOMATIC);
    crowd();
    for (int i = 0; i < 20; i++) /* so that small buffers are packed */
        allocate(16);
    uint64_t before = own_launches();
    for (int layer = 0; layer < LAYERS; layer++) {
        allocate(size);
        allocate(size / 4); /* which would fit where the others' spares are */
    }
    ck_assert_uint_le(own_launches() - before, LAYERS / 2);
}
END_TEST

static size_t painted_spares(void)
{
    size_t count = 0;
    lock_take(&main_lock);
    for (const struct slot *slot = heap_on(heap, context->device)->cached; slot; slot = slot->next)
        count += !slot_had_buffer(slot) && slot->paint.present;
    lock_drop(&main_lock);
    return count;
}

START_TEST(after_any_damage_no_spare_is_trusted)
{
    start("1G", AUTOMATIC);
    crowd();
    for (int layer = 0; layer < 3; layer++)
        allocate(3 * MIB);
    ck_assert_uint_gt(painted_spares(), 0);
    LOCKED((heap_note_damage(heap), 0));
    for (int layer = 0; layer < 8; layer++)
        allocate(3 * MIB);
    ck_assert_uint_eq(painted_spares(), 0);
}
END_TEST

START_TEST(another_stream_gets_no_spare_whose_paint_is_pending)
{
    start("1G", AUTOMATIC);
    struct stream *other = core_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 20; i++) /* so that small buffers are packed */
        allocate(16);
    core_hold(stream);
    size_t before = painted_spares();
    for (int layer = 0; layer < 5; layer++)
        allocate(5008);
    size_t spares = painted_spares();
    ck_assert_uint_gt(spares, before);
    allocate_from(&site, 5008, other);
    ck_assert_uint_ge(painted_spares(), spares);
    core_release();
}
END_TEST

/* The large buffer leaves less than the headroom that a trim aims for. */
START_TEST(on_a_full_device_small_slots_are_not_unmapped_for_each_other)
{
    start("4G", AUTOMATIC);
    allocate(4040 * MIB);
    for (uint64_t size = 4096; size <= 65536; size *= 2) {
        release_on(allocate(size), stream);
        CHECK(waits_for_context(context));
        heap_sweep_all(heap, context);
    }
    ck_assert_uint_eq(core_calls("cuMemUnmap"), 0);
}
END_TEST

START_TEST(a_chosen_budget_keeps_the_guards_of_large_buffers)
{
    start("1G", (option_share){.percent = 1});
    crowd();
    ck_assert(geometry_at(allocate(20 * MIB)).guarded);
}
END_TEST

START_TEST(a_device_with_room_keeps_them_too)
{
    start("16G", AUTOMATIC);
    crowd();
    ck_assert(geometry_at(allocate(20 * MIB)).guarded);
}
END_TEST

START_TEST(gaps_in_the_arena_do_not_keep_a_large_buffer_from_fitting)
{
    uint64_t buffers[9];
    start("1G", AUTOMATIC);
    crowd();
    for (int i = 0; i < COUNT(buffers); i++)
        buffers[i] = allocate(100 * MIB);
    for (int i = 1; i < COUNT(buffers); i += 2)
        release_on(buffers[i], stream);
    ck_assert(geometry_at(buffers[0]).in_arena && geometry_at(allocate(440 * MIB)).in_arena);
}
END_TEST

START_TEST(another_stream_gets_no_memory_that_may_still_be_in_use)
{
    start("1G", AUTOMATIC);
    crowd();
    struct stream *other = core_stream(CU_STREAM_NON_BLOCKING);
    ck_assert(heap_trim(heap, NULL, TRIM_SOON));
    uint64_t busy = allocate(100 * MIB);
    core_hold(stream);
    release_on(busy, stream);
    ck_assert_uint_eq(allocate(30 * MIB), busy); /* which leaves a gap of the rest */
    ck_assert_uint_ge(allocate_from(&site, 30 * MIB, other), busy + 100 * MIB);
    heap_trim(heap, NULL, TRIM_AT_ONCE);
    ck_assert(LOCKED(arena_chunk_at(heap_on(heap, context->device)->arena, busy + 99 * MIB)->mapped));
    core_release();
}
END_TEST

START_TEST(a_trim_gives_all_of_an_empty_arena_back)
{
    start("1G", AUTOMATIC);
    crowd();
    ck_assert_uint_eq(heap_free_memory(heap, context->device), 1024 * MIB);
    ck_assert(heap_trim(heap, NULL, TRIM_SOON));
    ck_assert_uint_eq(cufence_sim_mapped_bytes(), 0);
}
END_TEST

/* Each buffer's ends hold its own byte, which shows if two ever overlap or a chunk goes too soon. */
START_TEST(random_work_on_three_streams_keeps_its_data)
{
    struct {
        uint64_t address, size;
        struct stream *stream;
    } buffers[24] = {0};
    unsigned seed = (unsigned)_i;
    start("1G", AUTOMATIC);
    crowd();
    struct stream *streams[] = {stream, core_stream(CU_STREAM_NON_BLOCKING),
                                core_stream(CU_STREAM_NON_BLOCKING)};
    uint64_t total = allocate(8), expected = 0;
    CHECK(driver.cuMemsetD8Async(total, 0, 8, stream->key.handle));
    CHECK(driver.cuCtxSynchronize());
    for (int round = 0; round < 1500; round++) {
        int i = rand_r(&seed) % COUNT(buffers);
        bool lives = buffers[i].address;
        if (!lives) {
            buffers[i].size = MIB + (uint64_t)rand_r(&seed) % (50 * MIB);
            buffers[i].stream = streams[rand_r(&seed) % COUNT(streams)];
            buffers[i].address = allocate_from(&site, buffers[i].size, buffers[i].stream);
        }
        for (uint64_t at = 0; at < buffers[i].size - 8; at += (buffers[i].size - 16) / 4)
            if (lives)
                LAUNCH(buffers[i].stream->key.handle, "sum_bytes", buffers[i].address, at, 8, total);
            else
                LAUNCH(buffers[i].stream->key.handle, "fill_bytes", buffers[i].address, at, 8, i + 1);
        if (lives) {
            expected += 5 * 8 * (i + 1U);
            release_on(buffers[i].address, buffers[i].stream);
            buffers[i].address = 0;
        }
        if (round % 100 == 0)
            heap_trim(heap, NULL, TRIM_AT_ONCE);
    }
    ck_assert_uint_eq(support_read(total, 8), expected);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, many_weights_of_one_shape_leave_guards_for_other_shapes_and_sites);
    tcase_add_test(tests, a_chosen_budget_goes_to_any_buffer);
    tcase_add_test(tests, only_a_long_run_of_new_sizes_goes_without_some_paint);
    tcase_add_test(tests, workspaces_of_many_sizes_come_to_share_one_slot);
    tcase_add_test(tests, a_large_workspace_lies_on_cache_lines_from_its_second_time);
    tcase_add_loop_test(tests, only_a_long_clean_site_gets_its_slot_again_without_a_scan, 0, 4);
    tcase_add_test(tests, a_site_with_several_buffers_gets_each_of_their_slots_again);
    tcase_add_test(tests, on_a_full_device_changing_sizes_stop_needing_the_driver);
    tcase_add_loop_test(tests, layers_of_a_new_size_are_painted_several_at_a_time, 0, 2);
    tcase_add_test(tests, after_any_damage_no_spare_is_trusted);
    tcase_add_test(tests, another_stream_gets_no_spare_whose_paint_is_pending);
    tcase_add_test(tests, on_a_full_device_small_slots_are_not_unmapped_for_each_other);
    tcase_add_test(tests, a_chosen_budget_keeps_the_guards_of_large_buffers);
    tcase_add_test(tests, a_device_with_room_keeps_them_too);
    tcase_add_test(tests, gaps_in_the_arena_do_not_keep_a_large_buffer_from_fitting);
    tcase_add_test(tests, another_stream_gets_no_memory_that_may_still_be_in_use);
    tcase_add_test(tests, a_trim_gives_all_of_an_empty_arena_back);
    tcase_add_loop_test(tests, random_work_on_three_streams_keeps_its_data, 0, 3);
}
