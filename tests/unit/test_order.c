/* The ordering of streams. No work runs here: ticks are taken and completed by hand. */
#include "interpose/timeline/events.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/uses.h"
#include "tests/unit/core.h"

enum {
    STREAMS = VECTOR_CLOCK_ENTRIES + 2
};

static struct stream *streams[STREAMS], *a, *b, *c;

static void start(void)
{
    core_start();
    for (int i = 0; i < STREAMS; i++)
        streams[i] = core_stream(CU_STREAM_NON_BLOCKING);
    a = streams[0], b = streams[1], c = streams[2];
}

/* As an event that is recorded on one and waited for on the other. */
static void link_streams(struct stream *first, struct stream *then) REQUIRES(main_lock)
{
    struct vector_clock clock;
    order_snapshot(first, &clock);
    order_wait(then, &clock);
}

START_TEST(work_is_ordered_in_its_own_stream_and_elsewhere_once_it_has_finished)
{
    start();
    lock_take(&main_lock);
    struct fence first = order_advance(a), second = order_advance(a);
    ck_assert(order_before(first, a) && !order_before(first, b) && !order_before(first, NULL));
    order_complete(first);
    ck_assert(order_before(first, b) && order_before(first, NULL) && !order_passed(second));
    ck_assert(order_passed((struct fence){0}));
    lock_drop(&main_lock);
}
END_TEST

START_TEST(a_wait_orders_only_what_came_before_the_event_and_only_one_way)
{
    start();
    lock_take(&main_lock);
    struct fence before = order_advance(a), in_waiter = order_advance(b);
    link_streams(a, b);
    struct fence after = order_advance(a);
    ck_assert(order_before(before, b));
    ck_assert(!order_before(after, b) && !order_before(in_waiter, a) && !order_before(before, c));
    ck_assert_ptr_eq(order_dependency(b).stream, a);
    order_complete(before);
    ck_assert_ptr_null(order_dependency(b).stream);
    lock_drop(&main_lock);
}
END_TEST

START_TEST(order_carries_along_a_chain_of_waits_but_not_backwards_in_time)
{
    start();
    lock_take(&main_lock);
    struct fence work = order_advance(a);
    link_streams(b, c);
    link_streams(a, b);
    ck_assert(!order_before(work, c));
    link_streams(b, c);
    ck_assert(order_before(work, c));
    lock_drop(&main_lock);
}
END_TEST

START_TEST(an_older_event_takes_no_order_away)
{
    struct vector_clock old;
    start();
    lock_take(&main_lock);
    order_advance(a);
    order_snapshot(a, &old);
    struct fence newer = order_advance(a);
    link_streams(a, b);
    order_wait(b, &old);
    ck_assert(order_before(newer, b));
    lock_drop(&main_lock);
}
END_TEST

START_TEST(waiting_for_an_event_on_the_host_finishes_all_that_came_before_it)
{
    struct vector_clock clock;
    start();
    lock_take(&main_lock);
    struct fence in_a = order_advance(a), in_c = order_advance(c);
    link_streams(a, b);
    struct fence in_b = order_advance(b);
    order_snapshot(b, &clock);
    struct fence later = order_advance(b);
    order_complete_clock(&clock);
    ck_assert(order_passed(in_a) && order_passed(in_b) && !order_passed(in_c) && !order_passed(later));
    lock_drop(&main_lock);
}
END_TEST

START_TEST(a_full_clock_forgets_its_oldest_entry)
{
    struct fence work[STREAMS];
    start();
    lock_take(&main_lock);
    for (int i = 1; i < STREAMS; i++) {
        work[i] = order_advance(streams[i]);
        link_streams(streams[i], a);
    }
    for (int i = 1; i < STREAMS; i++)
        ck_assert_int_eq(order_before(work[i], a), i > 1);
    lock_drop(&main_lock);
}
END_TEST

START_TEST(the_legacy_stream_is_ordered_with_blocking_streams_only)
{
    struct stream *legacy;
    start();
    struct stream *blocking = core_stream(0), *also_blocking = core_stream(0);
    ck_assert_int_eq(streams_find(NULL, false, &legacy), STREAM_RUNS);
    lock_take(&main_lock);
    struct fence in_legacy = order_advance(legacy), in_blocking = order_advance(blocking);
    ck_assert(order_implied(in_legacy, blocking) && order_implied(in_blocking, legacy));
    ck_assert(!order_implied(in_legacy, a) && !order_implied(in_blocking, also_blocking));
    ck_assert(!order_before(in_legacy, blocking));
    lock_drop(&main_lock);
}
END_TEST

#define EVENT ((CUevent)streams)

static void record(uint64_t tick)
{
    events_begin_recording(EVENT);
    events_end_recording(EVENT, &(struct vector_clock){1, {{a, tick}}});
}

/* 0 if the wait proves nothing. */
static uint64_t proved_tick(uint64_t token)
{
    struct vector_clock clock;
    events_after_wait(EVENT, token, &clock);
    return clock.count ? clock.seen[0].tick : 0;
}

START_TEST(an_event_stands_for_its_last_recording)
{
    start();
    record(1);
    record(2);
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 2);
    events_begin_recording(EVENT);
    events_end_recording(EVENT, NULL);
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 0);
}
END_TEST

START_TEST(an_event_proves_nothing_after_a_race)
{
    start();
    record(1);
    uint64_t token = events_before_wait(EVENT);
    record(2);
    ck_assert_uint_eq(proved_tick(token), 0);
    events_begin_recording(EVENT);
    record(3);
    events_end_recording(EVENT, &(struct vector_clock){1, {{a, 4}}});
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 0);
    record(5);
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 5);
}
END_TEST

START_TEST(an_event_that_others_record_proves_nothing_until_it_is_destroyed)
{
    start();
    events_distrust(EVENT);
    record(1);
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 0);
    events_forget(EVENT);
    record(2);
    ck_assert_uint_eq(proved_tick(events_before_wait(EVENT)), 2);
}
END_TEST

START_TEST(a_finished_use_makes_way_for_a_new_stream)
{
    struct uses uses = {0};
    struct fence work[USES_MOST_STREAMS + 1];
    start();
    lock_take(&main_lock);
    for (int i = 0; i <= USES_MOST_STREAMS; i++) {
        if (i == USES_MOST_STREAMS)
            order_complete(work[1]);
        uses_add(&uses, (struct use){work[i] = order_advance(streams[i]), true});
    }
    ck_assert_ptr_eq(uses.by_stream[1].fence.stream, streams[USES_MOST_STREAMS]);
    for (int i = 0; i <= USES_MOST_STREAMS; i++) {
        ck_assert(!uses_are_finished(&uses));
        order_complete(work[i]);
    }
    ck_assert(uses_are_finished(&uses));
    lock_drop(&main_lock);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, work_is_ordered_in_its_own_stream_and_elsewhere_once_it_has_finished);
    tcase_add_test(tests, a_wait_orders_only_what_came_before_the_event_and_only_one_way);
    tcase_add_test(tests, order_carries_along_a_chain_of_waits_but_not_backwards_in_time);
    tcase_add_test(tests, an_older_event_takes_no_order_away);
    tcase_add_test(tests, waiting_for_an_event_on_the_host_finishes_all_that_came_before_it);
    tcase_add_test(tests, a_full_clock_forgets_its_oldest_entry);
    tcase_add_test(tests, the_legacy_stream_is_ordered_with_blocking_streams_only);
    tcase_add_test(tests, an_event_stands_for_its_last_recording);
    tcase_add_test(tests, an_event_proves_nothing_after_a_race);
    tcase_add_test(tests, an_event_that_others_record_proves_nothing_until_it_is_destroyed);
    tcase_add_test(tests, a_finished_use_makes_way_for_a_new_stream);
}
