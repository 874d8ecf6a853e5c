/* Unfinished launches outlast the journal's rings. */
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/order.h"
#include "tests/unit/core.h"

enum {
    MORE_THAN_THE_RING = 20000
};

/* Each launch is given the tick that it is to have, as parameters of varying length. */
static struct journal_launch begin(struct stream *stream) REQUIRES(main_lock)
{
    uint64_t words[3] = {stream->tick + 1};
    struct journal_launch launch = {.size = (uint32_t)(1 + stream->tick % 3) * sizeof *words};
    launches_begin(&launch, words, stream);
    return launch;
}

static void launch_many(struct stream *stream, uint64_t count, uint64_t left_unfinished) REQUIRES(main_lock)
{
    while (count--) {
        struct journal_launch launch = begin(stream);
        launches_end(&launch, stream, true);
        if (launch.tick > left_unfinished)
            order_complete((struct fence){stream, launch.tick - left_unfinished});
    }
}

static void note_parameter(struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock)
{
    memcpy(&evidence->asked, launches_bytes(launch), sizeof evidence->asked);
}

/* The parameter of the one stream's first unfinished launch; 0 if there is none. */
static uint64_t current(void) REQUIRES(main_lock)
{
    struct journal_evidence evidence = {0};
    launches_each_current(&evidence, CURRENT_FIRST, note_parameter);
    ck_assert_uint_eq(evidence.flags, 0);
    return evidence.asked;
}

START_TEST(a_stream_that_always_lags_loses_nothing)
{
    core_start();
    struct stream *stream = core_stream(0);
    lock_take(&main_lock);
    for (int round = 0; round < 200; round++) {
        launch_many(stream, 1001, MORE_THAN_THE_RING);
        ck_assert_uint_eq(current(), stream->done + 1);
    }
    lock_drop(&main_lock);
}
END_TEST

START_TEST(a_launch_may_be_overtaken_while_the_driver_has_it)
{
    bool accepted = _i;
    core_start();
    struct stream *slow = core_stream(0), *fast = core_stream(0);
    lock_take(&main_lock);
    struct journal_launch launch = begin(slow);
    launch_many(fast, MORE_THAN_THE_RING, 0);
    ck_assert_uint_eq(current(), 1);
    struct fence fence = launches_end(&launch, slow, accepted);
    ck_assert_uint_eq(current(), accepted);
    order_complete(fence);
    ck_assert_uint_eq(current(), 0);
    lock_drop(&main_lock);
}
END_TEST

/* Each launch's parameters are filled with its number. */
START_TEST(old_launches_come_whole_from_the_ring_or_its_history)
{
    static uint32_t words[8191];
    uint32_t most_words = _i ? COUNT(words) : 12, count = _i ? 3000 : 200000, whole = 0;
    core_start();
    struct stream *stream = core_stream(0);
    lock_take(&main_lock);
    for (uint32_t number = 1; number <= count; number++) {
        struct journal_launch launch = {.size = (1 + number * 7919 % most_words) * sizeof *words};
        for (size_t i = 0; i < launch.size / sizeof *words; i++)
            words[i] = number;
        launches_begin(&launch, words, stream);
        order_complete(launches_end(&launch, stream, true));
    }
    for (uint32_t number = 1; number <= count; number++) {
        const struct journal_launch *launch = launches_at(number);
        const uint32_t *kept = launch ? launches_bytes(launch) : NULL;
        if (kept ? launch->tick != number || kept[0] != number ||
                       kept[launch->size / sizeof *kept - 1] != number
                 : whole)
            ck_abort_msg("launch %u is wrong or missing", number);
        whole += kept != NULL;
    }
    lock_drop(&main_lock);
    ck_assert_uint_ge(whole, _i ? 1000 : 131072);
    ck_assert_uint_lt(whole, count);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_stream_that_always_lags_loses_nothing);
    tcase_add_loop_test(tests, a_launch_may_be_overtaken_while_the_driver_has_it, 0, 2);
    tcase_add_loop_test(tests, old_launches_come_whole_from_the_ring_or_its_history, 0, 2);
}
