/* Events after launches, the marks between them, and the poller. */
#include <unistd.h>

#include "interpose/timeline/order.h"
#include "interpose/timeline/poller.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"
#include "tests/sim/inspect.h"
#include "tests/unit/core.h"

static struct context *context;
static struct stream *stream;

static void start(void)
{
    context = core_start();
    stream = core_stream(CU_STREAM_NON_BLOCKING);
    progress_start(PROGRESS_TO_NAME_LAUNCH);
    poller_start(NULL);
}

/* What a hook does around a launch. */
static struct fence launch_as(struct launch_progress progress)
{
    lock_take(&main_lock);
    stream->submitting++;
    progress_before_launch(&progress, stream);
    lock_drop(&main_lock);
    progress_place_for(&progress);
    LAUNCH(stream->key.handle, "do_nothing", 0);
    lock_take(&main_lock);
    stream->submitting--;
    struct fence fence = order_advance(stream);
    stream->launched = fence.tick;
    progress_after_launch(&progress, fence);
    lock_drop(&main_lock);
    progress_place_for(&progress);
    return fence;
}

static struct fence launch_many(int count)
{
    struct fence last = {0};
    while (count--)
        last = launch_as((struct launch_progress){0});
    return last;
}

static bool is_soon_seen_to_pass(struct fence fence)
{
    for (struct deadline deadline = time_deadline(20 * SECOND); !LOCKED(order_passed(fence));)
        if (!time_pause(&deadline))
            return false;
    return true;
}

START_TEST(the_poller_sees_work_finish_and_one_launch_in_sixteen_has_a_mark)
{
    start();
    core_hold(stream);
    struct fence last = launch_many(113);
    ck_assert(LOCKED(progress_survey()).pending && !LOCKED(order_passed(last)));
    core_release();
    ck_assert(is_soon_seen_to_pass(last));
    ck_assert_uint_eq(core_calls("cuStreamWriteValue32"), 7);
    ck_assert_uint_eq(core_calls("cuEventRecord"), 113);
}
END_TEST

static void starve(void)
{
    while (poller_runs())
        usleep(1000);
}

START_TEST(a_deep_queue_gets_fewer_marks_unless_the_poller_is_starved)
{
    bool polled = _i;
    context = core_start();
    stream = core_stream(CU_STREAM_NON_BLOCKING);
    progress_start(PROGRESS_TO_NAME_LAUNCH);
    poller_start(starve);
    core_hold(stream);
    for (int i = 0; i < 801; i++) {
        if (polled)
            LOCKED(polls_take(POLL_ALL));
        launch_many(1);
    }
    uint64_t marks = core_calls("cuStreamWriteValue32");
    ck_assert_msg(polled ? marks >= 801 / 64 && marks < 30 : marks == 50, "%u marks", (unsigned)marks);
}
END_TEST

START_TEST(with_nothing_pending_the_driver_is_not_asked)
{
    start();
    ck_assert(is_soon_seen_to_pass(launch_many(3)));
    usleep(100000);
    uint64_t queries = core_calls("cuEventQuery");
    usleep(100000);
    ck_assert_uint_eq(core_calls("cuEventQuery"), queries);
    ck_assert(is_soon_seen_to_pass(launch_many(1))); /* which wakes it */
}
END_TEST

START_TEST(no_mark_comes_before_a_programmatic_dependent_launch)
{
    start();
    core_hold(stream);
    launch_many(1);
    struct fence last = {0};
    for (int i = 0; i < 40; i++)
        last =
            launch_as((struct launch_progress){.may_overlap = true, .keeps_overlap = true, .is_new = true});
    ck_assert_uint_eq(core_calls("cuStreamWriteValue32"), 0);
    launch_many(1);
    LOCKED(stream->done = 1);
    ck_assert_uint_eq(LOCKED(polls_last_begun(stream, false)), last.tick);
}
END_TEST

START_TEST(without_a_poll_any_launch_before_the_next_mark_may_have_begun)
{
    start();
    core_hold(stream);
    struct fence first = launch_many(1);
    launch_many(40);
    LOCKED(stream->done = first.tick - 1);
    ck_assert_uint_eq(LOCKED(polls_last_begun(stream, false)), first.tick);
    ck_assert_uint_eq(LOCKED(polls_last_begun(stream, true)), first.tick + 15);
}
END_TEST

START_TEST(a_stream_whose_marks_move_is_not_queried_and_that_poll_proves_nothing)
{
    start();
    launch_many(40);
    CHECK(driver.cuStreamSynchronize(stream->key.handle));
    core_hold(stream);
    launch_many(2);
    poller_stop();
    LOCKED(polls_take(POLL_ALL));
    usleep(10000);
    LOCKED(polls_take(POLL_ALL));
    usleep(20000);
    uint64_t queries = core_calls("cuEventQuery");
    LOCKED(stream->done++); /* as a mark behind the work that holds it would */
    ck_assert(LOCKED(polls_take(POLL_UNLESS_MOVING)).pending);
    ck_assert_uint_eq(core_calls("cuEventQuery"), queries);
    ck_assert(!LOCKED(polls_saw_the_stop(time_steady(), true)));
    LOCKED(polls_take(POLL_UNLESS_MOVING));
    ck_assert_uint_gt(core_calls("cuEventQuery"), queries);
}
END_TEST

START_TEST(a_job_that_the_gpu_keeps_up_with_needs_few_events)
{
    start();
    for (int i = 0; i < 100; i++) {
        ck_assert(is_soon_seen_to_pass(launch_many(10)));
        LOCKED(polls_take(POLL_ALL));
    }
    ck_assert_uint_le(core_calls("cuEventCreate"), 50);
}
END_TEST

static const char *const refusals[] = {"cuEventCreate:1+:2", "cuEventRecord:3+:999"};

START_TEST(marks_take_over_where_events_are_refused)
{
    start();
    cufence_sim_fail(refusals[_i]);
    ck_assert(is_soon_seen_to_pass(launch_many(10)));
    ck_assert(!LOCKED(progress_survey()).pending);
}
END_TEST

START_TEST(marks_take_over_when_a_stream_has_queued_more_than_its_events)
{
    start();
    core_hold(stream);
    struct fence last = launch_many(3000);
    ck_assert_uint_eq(core_calls("cuEventCreate"), 2048);
    core_release();
    ck_assert(is_soon_seen_to_pass(last));
}
END_TEST

START_TEST(streams_that_come_and_go_share_their_events)
{
    start();
    for (int i = 0; i < 200; i++) {
        stream = core_stream(0);
        struct fence last = launch_many(20);
        CHECK(driver.cuStreamSynchronize(stream->key.handle));
        ck_assert(is_soon_seen_to_pass(last));
        streams_destroy(stream->key.handle, 0);
    }
    ck_assert_uint_eq(core_calls("cuEventRecord"), 200 * 20);
    ck_assert_uint_lt(core_calls("cuEventCreate"), 200 * 20);
}
END_TEST

START_TEST(a_poll_leaves_a_capture_alone)
{
    CUgraph graph;
    start();
    core_hold(stream);
    struct fence last = launch_many(2);
    CHECK(driver.cuStreamBeginCapture_v2(stream->key.handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
    core_release();
    ck_assert(is_soon_seen_to_pass(last));
    ck_assert_int_eq(driver.cuStreamEndCapture(stream->key.handle, &graph), CUDA_SUCCESS);
}
END_TEST

START_TEST(an_old_poll_proves_nothing_about_a_fault)
{
    start();
    core_hold(stream);
    launch_many(2);
    usleep(50000);
    poller_stop();
    usleep(50000);
    ck_assert(!LOCKED(polls_saw_the_stop(time_steady(), true)));
}
END_TEST

static CUresult fail_much_later(CUevent event)
{
    (void)event;
    usleep(50000);
    return CUDA_ERROR_ILLEGAL_ADDRESS;
}

/* The launch may only have been slow, and the GPU may have gone on while the next poll was held up. */
START_TEST(a_poll_counts_only_if_the_driver_noticed_the_fault_soon_after_it)
{
    start();
    core_hold(stream);
    launch_many(2);
    poller_stop();
    LOCKED(polls_take(POLL_ALL));
    usleep(10000);
    uint64_t before_last_answer = time_steady();
    LOCKED(polls_take(POLL_ALL));
    uint64_t after_last_answer = time_steady();
    driver.cuEventQuery = fail_much_later;
    ck_assert_int_eq(LOCKED(polls_take(POLL_ALL)).fault, CUDA_ERROR_ILLEGAL_ADDRESS);
    ck_assert(!LOCKED(polls_saw_the_stop(time_steady(), true)));
    ck_assert(!LOCKED(polls_saw_the_stop(after_last_answer + 2 * MILLISECOND, false)));
    ck_assert(LOCKED(polls_saw_the_stop(before_last_answer + 10 * MILLISECOND, true)) ||
              after_last_answer - before_last_answer > 10 * MILLISECOND);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, poller_stop);
    tcase_add_test(tests, the_poller_sees_work_finish_and_one_launch_in_sixteen_has_a_mark);
    tcase_add_loop_test(tests, a_deep_queue_gets_fewer_marks_unless_the_poller_is_starved, 0, 2);
    tcase_add_test(tests, with_nothing_pending_the_driver_is_not_asked);
    tcase_add_test(tests, no_mark_comes_before_a_programmatic_dependent_launch);
    tcase_add_test(tests, without_a_poll_any_launch_before_the_next_mark_may_have_begun);
    tcase_add_test(tests, a_stream_whose_marks_move_is_not_queried_and_that_poll_proves_nothing);
    tcase_add_test(tests, a_job_that_the_gpu_keeps_up_with_needs_few_events);
    tcase_add_loop_test(tests, marks_take_over_where_events_are_refused, 0, COUNT(refusals));
    tcase_add_test(tests, marks_take_over_when_a_stream_has_queued_more_than_its_events);
    tcase_add_test(tests, streams_that_come_and_go_share_their_events);
    tcase_add_test(tests, a_poll_leaves_a_capture_alone);
    tcase_add_test(tests, an_old_poll_proves_nothing_about_a_fault);
    tcase_add_test(tests, a_poll_counts_only_if_the_driver_noticed_the_fault_soon_after_it);
}
