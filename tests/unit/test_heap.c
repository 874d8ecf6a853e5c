/* A heap of the test's own, through its interface. The checker runs after every call. */
#include <signal.h>
#include <stdlib.h>

#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/waits.h"
#include "tests/checked/heap_checker.h"
#include "tests/sim/inspect.h"
#include "tests/unit/core.h"

#define MIB (UINT64_C(1) << 20)

enum {
    SIZE = 4000,
    GUARDED = 64, /* MiB of budget */
    PACKED = 0
};

static struct heap *heap;
static struct context *context;
static struct stream *stream;
static struct pool *ordered_pool, *plain_pool;
static struct site site;

static void start(uint64_t budget_mib, option_choice guard)
{
    context = core_start();
    stream = core_stream(CU_STREAM_NON_BLOCKING);
    heap = core_heap((struct heap_config){.budget.bytes = budget_mib * MIB, .guard = guard});
    plain_pool = heap_context_pool(heap, context);
    ordered_pool = heap_add_pool(heap, "any handle", context->device);
}

static void check(void)
{
    ck_assert_pstr_eq(heap_checker_run(heap), NULL);
}

static uint64_t allocate_aligned(uint64_t size, uint32_t alignment, struct stream *on)
{
    CUdeviceptr address;
    struct heap_request request = {size,  alignment, on ? ordered_pool : plain_pool,
                                   &site, context,   .stream = on};
    ck_assert_int_eq(heap_allocate(heap, &request, &address), CUDA_SUCCESS);
    check();
    return address;
}

static uint64_t allocate(struct stream *on)
{
    return allocate_aligned(SIZE, 16, on);
}

static void release(uint64_t address, struct stream *on)
{
    ck_assert_int_eq(heap_free(heap, address, on, 0), CUDA_SUCCESS);
    check();
}

static struct slot *slot_at(uint64_t address)
{
    return LOCKED(space_slot_at(&heap->space, address));
}

static const char *state_at(uint64_t address)
{
    const struct slot *slot = slot_at(address);
    return slot_state_name(slot ? LOCKED(slot->state) : SLOT_GONE);
}

/* As for a launch with this one argument. */
static struct pointer_arguments pointers_to(uint64_t address)
{
    struct pointer_arguments pointers;
    lock_take(&main_lock);
    heap_read_pointers(heap, &pointers, &address, sizeof address,
                       &(struct journal_parameter){0, sizeof address}, 1);
    lock_drop(&main_lock);
    return pointers;
}

static void use(uint64_t address, struct fence fence)
{
    struct pointer_arguments pointers = pointers_to(address);
    lock_take(&main_lock);
    heap_use(heap, &pointers, fence);
    lock_drop(&main_lock);
}

/* Lets all work finish, and does what the background thread would. */
static void settle(void)
{
    core_release();
    ck_assert_int_eq(waits_for_context(context), CUDA_SUCCESS);
    heap_sweep_all(heap, context);
    heap_unmap_quarantined(heap, 0);
    check();
}

static const uint32_t alignments[] = {1, 16, 256, 512, 4096};

START_TEST(a_buffer_ends_as_near_its_guard_page_as_its_alignment_allows)
{
    start(GUARDED, GUARD_AFTER);
    uint32_t alignment = alignments[_i];
    uint64_t address = allocate_aligned(1001, alignment, stream);
    ck_assert_uint_eq(address % alignment, 0);
    ck_assert_uint_eq(DEVICE_PAGE - address % DEVICE_PAGE, (1001 + alignment - 1) / alignment * alignment);
    ck_assert_uint_eq(cufence_sim_mapped_bytes(), DEVICE_PAGE);
}
END_TEST

START_TEST(the_guard_page_can_be_before_the_buffer)
{
    start(GUARDED, GUARD_BEFORE);
    ck_assert_uint_eq(allocate(stream) % DEVICE_PAGE, 0);
}
END_TEST

START_TEST(past_the_budget_buffers_share_a_slab)
{
    start(8, GUARD_AFTER);
    for (int i = 0; i < 3; i++) { /* the last quarter is kept for other sites */
        uint64_t address = allocate(stream);
        ck_assert_uint_eq(LOCKED(heap_slab_at(heap, address)), 0);
    }
    uint64_t first = allocate(stream), second = allocate(stream), slab = LOCKED(heap_slab_at(heap, first));
    ck_assert_uint_ne(slab, 0);
    ck_assert_uint_eq(LOCKED(heap_slab_at(heap, second)), slab);
}
END_TEST

START_TEST(a_freed_slot_is_scanned_then_cached_then_reused_with_its_paint)
{
    start(GUARDED, GUARD_AFTER);
    uint64_t address = allocate(stream);
    ck_assert_str_eq(state_at(address), "live");
    release(address, stream);
    ck_assert_str_eq(state_at(address), "dirty");
    settle();
    ck_assert_str_eq(state_at(address), "cached");
    uint64_t launches = core_calls("cuLaunchKernel");
    ck_assert_uint_eq(allocate(stream), address);
    ck_assert_uint_eq(core_calls("cuLaunchKernel"), launches);
}
END_TEST

START_TEST(a_slot_is_not_given_to_another_stream_before_its_free_completes)
{
    start(GUARDED, GUARD_AFTER);
    struct stream *other = core_stream(CU_STREAM_NON_BLOCKING);
    uint64_t address = allocate_aligned(DEVICE_PAGE, 16, stream); /* it has no redzones to wait for */
    use(address, core_hold(stream));
    release(address, stream);
    ck_assert_str_eq(state_at(address), "cached");
    ck_assert_uint_ne(allocate_aligned(DEVICE_PAGE, 16, other), address);
    ck_assert_uint_eq(allocate_aligned(DEVICE_PAGE, 16, stream), address);
    settle();
}
END_TEST

static const struct {
    uint64_t budget;
    const char *at_once, *in_the_end;
} quarantines[] = {{GUARDED, "unmap pending", "unmapped"}, {PACKED, "poisoned", "poisoned"}};

static void expect_quarantine(uint64_t address, int row, enum journal_quarantine reason)
{
    struct heap_buffer buffer;
    ck_assert_str_eq(state_at(address), quarantines[row].at_once);
    settle();
    ck_assert_str_eq(state_at(address), quarantines[row].in_the_end);
    ck_assert(LOCKED(heap_find(heap, address, &buffer)));
    ck_assert_int_eq(buffer.record.quarantine, reason);
    ck_assert_uint_ne(allocate(stream), address);
}

START_TEST(a_free_that_overtakes_another_stream_is_quarantined)
{
    start(quarantines[_i].budget, GUARD_AFTER);
    uint64_t address = allocate(stream);
    core_hold(stream);
    use(address, core_hold(core_stream(CU_STREAM_NON_BLOCKING)));
    release(address, stream);
    expect_quarantine(address, _i, QUARANTINE_STREAM);
}
END_TEST

START_TEST(so_is_one_that_a_graph_refers_to)
{
    start(quarantines[_i].budget, GUARD_AFTER);
    uint64_t address = allocate(stream), dropped = allocate(stream);
    lock_take(&main_lock);
    heap_add_graph_reference(heap, address);
    heap_drop_graph_reference(heap, dropped, heap_add_graph_reference(heap, dropped));
    lock_drop(&main_lock);
    core_hold(stream);
    release(address, stream);
    release(dropped, stream);
    ck_assert_str_eq(state_at(dropped), "dirty");
    expect_quarantine(address, _i, QUARANTINE_GRAPH);
}
END_TEST

START_TEST(so_is_one_that_a_later_launch_points_into)
{
    start(quarantines[_i].budget, GUARD_AFTER);
    uint64_t address = allocate(stream);
    ck_assert(!pointers_to(address).stale);
    core_hold(stream);
    release(address, stream);
    struct pointer_arguments pointers = pointers_to(address + SIZE - 1);
    ck_assert(pointers.stale);
    heap_quarantine_stale(heap, &pointers, stream);
    expect_quarantine(address, _i, QUARANTINE_STALE);
}
END_TEST

START_TEST(a_quarantined_buffer_can_be_had_back_at_its_address)
{
    start(quarantines[_i % COUNT(quarantines)].budget, GUARD_AFTER);
    uint64_t address = allocate(stream);
    struct heap_request request = {SIZE, 16, ordered_pool, &site, context, .stream = stream};
    ck_assert(!heap_revive(heap, &request, address));
    LOCKED(heap_add_graph_reference(heap, address));
    core_hold(stream);
    release(address, stream);
    if (_i >= (int)COUNT(quarantines))
        settle();
    ck_assert(heap_revive(heap, &request, address));
    settle();
    ck_assert_str_eq(state_at(address), "live");
    CHECK(cuMemsetD8_v2(address, 0, SIZE));
}
END_TEST

START_TEST(only_the_start_of_a_live_buffer_can_be_freed)
{
    start(GUARDED, GUARD_AFTER);
    struct stream *on = _i ? stream : NULL;
    uint64_t address = allocate(on);
    ck_assert_int_eq(heap_free(heap, address + 16, on, 0), CUDA_ERROR_NOT_FOUND);
    ck_assert_int_eq(heap_free(heap, 4096, on, 0), CUDA_ERROR_NOT_FOUND);
    release(address, on);
    ck_assert_int_eq(heap_free(heap, address, on, 0), CUDA_ERROR_NOT_FOUND);
    check();
}
END_TEST

START_TEST(a_free_that_cannot_wait_is_deferred_until_the_job_does)
{
    start(GUARDED, GUARD_AFTER);
    uint64_t address = allocate(NULL), before = time_steady();
    cufence_sim_fail("cuCtxSynchronize:1:999");
    release(address, NULL);
    heap_resume_frees(heap, context, before);
    ck_assert_str_eq(state_at(address), "deferred");
    heap_resume_frees(heap, context, time_steady());
    settle();
    ck_assert_str_eq(state_at(address), "unmapped");
}
END_TEST

START_TEST(idle_memory_is_given_back_before_an_allocation_fails)
{
    setenv("CUFENCE_SIM_MEMORY", "256M", true);
    start(GUARDED, GUARD_AFTER);
    release(allocate_aligned(150 * MIB + 1, 16, stream), stream);
    settle();
    allocate_aligned(200 * MIB, 512, NULL);
    ck_assert_uint_eq(cufence_sim_mapped_bytes(), 200 * MIB);
    struct heap_request request = {100 * MIB, 512, plain_pool, &site, context, .stream = NULL};
    ck_assert_int_eq(heap_allocate(heap, &request, &(CUdeviceptr){0}), CUDA_ERROR_OUT_OF_MEMORY);
    check();
}
END_TEST

START_TEST(a_released_pool_keeps_only_its_live_buffers)
{
    start(GUARDED, GUARD_AFTER);
    uint64_t kept = allocate(stream), freed = allocate(stream);
    release(freed, stream);
    settle();
    heap_trim_idle(heap);
    ck_assert_str_eq(state_at(freed), "cached");
    heap_release_pool(ordered_pool);
    heap_trim_idle(heap);
    check();
    ck_assert_str_eq(state_at(freed), "gone");
    ck_assert_str_eq(state_at(kept), "live");
    ck_assert_ptr_null(heap_find_pool(heap, ordered_pool->handle));
}
END_TEST

START_TEST(a_context_takes_its_own_memory_with_it_and_no_pool)
{
    start(quarantines[_i].budget, GUARD_AFTER);
    uint64_t live = allocate(NULL), freed = allocate(NULL), pooled = allocate(stream);
    release(freed, NULL);
    settle();
    heap_forget_context(heap, context);
    check();
    ck_assert_str_eq(state_at(live), "gone");
    ck_assert_str_eq(state_at(freed), "gone");
    ck_assert_str_eq(state_at(pooled), "live");
    ck_assert_uint_eq(LOCKED(site.references), 1);
}
END_TEST

/* Each is a move that would give memory away too early, or twice. */
static const struct {
    bool freed;
    enum slot_state to;
} wrong_moves[] = {{false, SLOT_RESERVED}, {false, SLOT_UNMAPPED}, {false, SLOT_LIVE},
                   {true, SLOT_DEFERRED},  {true, SLOT_RESERVED},  {true, SLOT_UNMAPPED}};

static struct slot *live_or_dirty_slot(bool freed)
{
    start(GUARDED, GUARD_AFTER);
    uint64_t address = allocate(stream);
    if (freed)
        release(address, stream);
    return slot_at(address);
}

START_TEST(a_move_that_is_not_in_the_table_is_fatal)
{
    struct slot *slot = live_or_dirty_slot(wrong_moves[_i].freed);
    lock_take(&main_lock);
    slot_move(slot, wrong_moves[_i].to);
    lock_drop(&main_lock);
}
END_TEST

START_TEST(the_checker_catches_a_state_that_was_set_by_hand)
{
    struct slot *slot = live_or_dirty_slot(_i / SLOT_STATES);
    enum slot_state right = LOCKED(slot->state), planted = _i % SLOT_STATES;
    LOCKED(slot->state = planted);
    ck_assert_int_eq(heap_checker_run(heap) != NULL, planted != right);
}
END_TEST

START_TEST(the_checker_catches_a_legal_move_at_the_wrong_time)
{
    struct slot *slot = live_or_dirty_slot(false);
    lock_take(&main_lock);
    slot_move(slot, SLOT_CACHED);
    lock_drop(&main_lock);
    ck_assert_contains(heap_checker_run(heap), "the cached slot at");
}
END_TEST

START_TEST(the_checker_catches_a_wrong_counter)
{
    struct slot *slot = live_or_dirty_slot(true);
    LOCKED(slot->device_heap->bytes.idle--);
    ck_assert_contains(heap_checker_run(heap), "bytes.idle");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_buffer_ends_as_near_its_guard_page_as_its_alignment_allows, 0,
                        COUNT(alignments));
    tcase_add_test(tests, the_guard_page_can_be_before_the_buffer);
    tcase_add_test(tests, past_the_budget_buffers_share_a_slab);
    tcase_add_test(tests, a_freed_slot_is_scanned_then_cached_then_reused_with_its_paint);
    tcase_add_test(tests, a_slot_is_not_given_to_another_stream_before_its_free_completes);
    tcase_add_loop_test(tests, a_free_that_overtakes_another_stream_is_quarantined, 0, COUNT(quarantines));
    tcase_add_loop_test(tests, so_is_one_that_a_graph_refers_to, 0, COUNT(quarantines));
    tcase_add_loop_test(tests, so_is_one_that_a_later_launch_points_into, 0, COUNT(quarantines));
    tcase_add_loop_test(tests, a_quarantined_buffer_can_be_had_back_at_its_address, 0,
                        2 * COUNT(quarantines));
    tcase_add_loop_test(tests, only_the_start_of_a_live_buffer_can_be_freed, 0, 2);
    tcase_add_test(tests, a_free_that_cannot_wait_is_deferred_until_the_job_does);
    tcase_add_test(tests, idle_memory_is_given_back_before_an_allocation_fails);
    tcase_add_test(tests, a_released_pool_keeps_only_its_live_buffers);
    tcase_add_loop_test(tests, a_context_takes_its_own_memory_with_it_and_no_pool, 0, COUNT(quarantines));
    tcase_add_loop_test_raise_signal(tests, a_move_that_is_not_in_the_table_is_fatal, SIGABRT, 0,
                                     COUNT(wrong_moves));
    tcase_add_loop_test(tests, the_checker_catches_a_state_that_was_set_by_hand, 0, 2 * SLOT_STATES);
    tcase_add_test(tests, the_checker_catches_a_legal_move_at_the_wrong_time);
    tcase_add_test(tests, the_checker_catches_a_wrong_counter);
}
