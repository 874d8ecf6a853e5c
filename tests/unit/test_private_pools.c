/* Private pools in a heap of the test's own. The checker runs after every call. */
#include <stdlib.h>

#include "interpose/heap/space.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/waits.h"
#include "tests/checked/heap_checker.h"
#include "tests/sim/inspect.h"
#include "tests/unit/core.h"

#define MIB (UINT64_C(1) << 20)

enum {
    /* MiB of budget: with the first a vacant page is always shared, and with the second a few are not. */
    TIGHT = 64,
    AMPLE = 1024,
    CAPTURE = 7
};

static struct heap *heap;
static struct context *context;
static struct private_key key;
static struct site site;

static void start(uint64_t budget_mib, option_choice guard)
{
    context = core_start();
    heap = core_heap((struct heap_config){.budget.bytes = budget_mib * MIB, .guard = guard});
    key = (struct private_key){.pool = heap_tensor_pool(heap, context->device), .id = {1, 0}};
}

static void check(void)
{
    ck_assert_pstr_eq(heap_checker_run(heap), NULL);
}

static struct heap_request request_for(uint64_t size)
{
    return (struct heap_request){size,  16,      heap_tensor_pool(heap, context->device),
                                 &site, context, .capture = CAPTURE};
}

static uint64_t allocate(uint64_t size)
{
    CUdeviceptr address;
    struct heap_request request = request_for(size);
    ck_assert_int_eq(heap_allocate_private(heap, &request, key, &address), CUDA_SUCCESS);
    check();
    return address;
}

static uint64_t release(uint64_t address)
{
    heap_free_private(heap, address, 0);
    check();
    return address;
}

static const struct slot *slot_at(uint64_t address)
{
    return LOCKED(space_slot_at(&heap->space, address));
}

static struct heap_buffer buffer_at(uint64_t address)
{
    struct heap_buffer buffer;
    ck_assert(LOCKED(heap_find(heap, address, &buffer)));
    return buffer;
}

/* The address of the first byte that a sweep finds changed, or 0. */
static uint64_t damage(void)
{
    struct redzone_damage found;
    ck_assert_int_eq(waits_for_context(context), CUDA_SUCCESS);
    heap_sweep_all(heap, context);
    return LOCKED(scanner_take(context, &found)) ? found.zone.address + found.first : 0;
}

START_TEST(buffers_of_any_size_take_turns_in_a_slot_and_end_at_its_guard_page)
{
    static const uint64_t sizes[] = {4096, 16, MIB, 100000};
    start(TIGHT, GUARD_AFTER);
    uint64_t end = release(allocate(sizes[0])) + sizes[0];
    ck_assert_uint_eq(end % DEVICE_PAGE, 0);
    for (size_t i = 1; i < COUNT(sizes); i++)
        ck_assert_uint_eq(release(allocate(sizes[i])) + sizes[i], end);
    struct heap_buffer buffer = buffer_at(end - 1);
    ck_assert(buffer.is_private && !buffer.record.died);
    ck_assert_uint_eq(buffer.record.size, MIB);
    ck_assert_uint_eq(buffer.newest.size, 100000);
}
END_TEST

START_TEST(a_buffer_takes_the_smallest_slot_that_fits_but_a_small_one_no_large_slot)
{
    start(TIGHT, GUARD_AFTER);
    uint64_t large = allocate(20 * MIB), medium = allocate(8 * MIB);
    release(large);
    release(medium);
    const struct slot *small = slot_at(allocate(100));
    ck_assert(small != slot_at(large) && small != slot_at(medium));
    ck_assert_ptr_eq(slot_at(allocate(3 * MIB)), slot_at(medium));
    ck_assert_ptr_eq(slot_at(allocate(3 * MIB)), slot_at(large));
}
END_TEST

START_TEST(a_few_buffers_get_slots_of_their_own)
{
    start(AMPLE, GUARD_AFTER);
    ck_assert_uint_ne(release(allocate(4096)), release(allocate(4096)));
    for (int i = 0; i < 100; i++)
        release(allocate(4096));
    ck_assert_uint_le(cufence_sim_mapped_bytes(), AMPLE * MIB / 32);
}
END_TEST

START_TEST(a_vacant_slot_serves_no_other_pool_and_is_not_trimmed)
{
    start(TIGHT, GUARD_AFTER);
    uint64_t address = release(allocate(4096));
    heap_trim(heap, NULL, TRIM_SOON);
    key.id[0]++;
    ck_assert_uint_ne(allocate(4096), address);
    CHECK(cuMemsetD8_v2(address, 0, 4096));
}
END_TEST

static const struct {
    uint64_t budget;
    option_choice guard;
} layouts[] = {{TIGHT, GUARD_AFTER}, {TIGHT, GUARD_BEFORE}, {0, GUARD_AFTER}, {0, GUARD_NONE}};

/* A graph goes on writing each of them, long after its free. */
START_TEST(redzones_lie_around_all_the_buffers_that_a_slot_has_had)
{
    static const uint64_t sizes[] = {5000, 5100, 3000};
    uint64_t addresses[COUNT(sizes)];
    start(layouts[_i].budget, layouts[_i].guard);
    for (size_t i = 0; i < COUNT(sizes); i++)
        addresses[i] = release(allocate(sizes[i]));
    ck_assert_ptr_eq(slot_at(addresses[0]), slot_at(addresses[1]));
    for (size_t i = 0; i < COUNT(sizes); i++)
        CHECK(cuMemsetD8_v2(addresses[i], 0, sizes[i]));
    ck_assert_uint_eq(damage(), 0);
    uint64_t stray = layouts[_i].guard == GUARD_BEFORE ? addresses[1] + sizes[1] : addresses[1] - 1;
    CHECK(cuMemsetD8_v2(stray, 0, 1));
    ck_assert_uint_eq(damage(), stray);
}
END_TEST

START_TEST(an_earlier_buffer_can_come_back_only_to_a_vacant_slot)
{
    start(TIGHT, GUARD_AFTER);
    struct heap_request request = request_for(5000);
    uint64_t first = release(allocate(5000)), second = allocate(16);
    ck_assert(!heap_revive_private(heap, &request, first));
    release(second);
    ck_assert(!heap_revive_private(heap, &request, first - 16));
    ck_assert(heap_revive_private(heap, &request, first));
    check();
    ck_assert_uint_eq(buffer_at(first).newest.size, 5000);
}
END_TEST

START_TEST(a_released_pool_keeps_only_its_live_buffers)
{
    start(layouts[_i].budget, layouts[_i].guard);
    uint64_t kept = allocate(30 * MIB);
    release(allocate(5000));
    release(allocate(5100));
    for (int round = 0; round < 2; round++) {
        heap_release_private(heap, key, context, 0);
        heap_trim(heap, NULL, TRIM_SOON);
        check();
        ck_assert_uint_eq(LOCKED(key.pool->used), round ? 0 : 30 * MIB);
        release(kept);
    }
    ck_assert_uint_eq(LOCKED(key.pool->mapped), 0);
    ck_assert_ptr_null(LOCKED(heap->private_pools));
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, buffers_of_any_size_take_turns_in_a_slot_and_end_at_its_guard_page);
    tcase_add_test(tests, a_buffer_takes_the_smallest_slot_that_fits_but_a_small_one_no_large_slot);
    tcase_add_test(tests, a_few_buffers_get_slots_of_their_own);
    tcase_add_test(tests, a_vacant_slot_serves_no_other_pool_and_is_not_trimmed);
    tcase_add_loop_test(tests, redzones_lie_around_all_the_buffers_that_a_slot_has_had, 0, COUNT(layouts));
    tcase_add_test(tests, an_earlier_buffer_can_come_back_only_to_a_vacant_slot);
    tcase_add_loop_test(tests, a_released_pool_keeps_only_its_live_buffers, 0, COUNT(layouts));
}
