/* Which reasons get a progress mark, and what can be learnt with and without one. */
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"
#include "tests/sim/inspect.h"
#include "tests/unit/core.h"

#define FOR_EVER (100 * SECOND)

static const struct {
    unsigned wanted, reasons;
    bool per_thread, marked;
} rules[] = {
    {0, PROGRESS_TO_REUSE, false, true},
    {0, PROGRESS_AFTER_LAUNCH, false, false},
    {0, PROGRESS_AFTER_LAUNCH, true, true},
    {0, PROGRESS_TO_NAME_LAUNCH | PROGRESS_FOR_WATCHDOG, true, false},
    {PROGRESS_TO_NAME_LAUNCH, PROGRESS_AFTER_LAUNCH, false, true},
    {PROGRESS_TO_NAME_LAUNCH, PROGRESS_FOR_WATCHDOG, false, false},
    {PROGRESS_FOR_WATCHDOG, PROGRESS_AFTER_LAUNCH, false, true},
    {PROGRESS_FOR_WATCHDOG, PROGRESS_TO_NAME_LAUNCH, false, false},
};

START_TEST(each_reason_has_its_own_rule)
{
    core_start();
    struct stream *stream = core_stream(0);
    if (rules[_i].per_thread)
        ck_assert_int_eq(streams_find(NULL, true, &stream), STREAM_RUNS);
    progress_start(rules[_i].wanted);
    struct fence work = LOCKED(order_advance(stream));
    progress_ask(work, rules[_i].reasons);
    ck_assert_uint_eq(core_calls("cuStreamWriteValue32"), rules[_i].marked);
    ck_assert_int_eq(waits_for(work, FOR_EVER), rules[_i].marked);
    ck_assert_int_eq(LOCKED(journal->marks_missing), !(rules[_i].wanted & PROGRESS_TO_NAME_LAUNCH));
}
END_TEST

START_TEST(a_mark_proves_the_work_before_it_and_no_more)
{
    core_start();
    struct stream *stream = core_stream(0);
    struct fence unmarked = core_hold(stream), marked = LOCKED(order_advance(stream));
    progress_ask(marked, PROGRESS_TO_REUSE);
    struct fence later = LOCKED(order_advance(stream));
    struct progress_survey survey = LOCKED(progress_survey());
    ck_assert(survey.pending && !survey.moved && !LOCKED(order_passed(unmarked)));
    core_release();
    ck_assert(waits_for(marked, FOR_EVER) && LOCKED(order_passed(unmarked)) && !LOCKED(order_passed(later)));
    survey = LOCKED(progress_survey());
    ck_assert(!survey.pending && survey.moved);
    ck_assert_uint_eq(LOCKED(((struct journal_stream *)journal_record(SECTION_STREAMS, stream->id))->done),
                      marked.tick);
}
END_TEST

START_TEST(a_tick_survives_the_wrap_of_its_32_bit_mark)
{
    core_start();
    struct stream *stream = core_stream(0);
    LOCKED(stream->tick = UINT32_MAX - 1);
    struct fence before = LOCKED(order_advance(stream));
    progress_ask(before, PROGRESS_TO_REUSE);
    ck_assert(waits_for(before, FOR_EVER));
    struct fence after = core_hold(stream);
    progress_ask(after, PROGRESS_TO_REUSE);
    ck_assert(!LOCKED(order_passed(after)));
    core_release();
    ck_assert(waits_for(after, FOR_EVER));
}
END_TEST

START_TEST(a_refused_mark_is_not_waited_for_and_the_user_is_told)
{
    core_start();
    progress_start(PROGRESS_FOR_WATCHDOG);
    cufence_sim_fail("cuStreamWriteValue32:1+:801");
    struct stream *stream = core_stream(0);
    progress_ask(LOCKED(order_advance(stream)), PROGRESS_AFTER_LAUNCH);
    ck_assert(!LOCKED(progress_survey()).pending);
    ck_assert_uint_eq(LOCKED(journal_count(SECTION_NOTES)), 1);
    ck_assert_contains(LOCKED(journal_text(*(uint32_t *)journal_record(SECTION_NOTES, 1))), "--hang");
}
END_TEST

START_TEST(at_exit_the_driver_is_asked_only_about_unmarked_work)
{
    struct context *context = core_start();
    struct stream *stream = core_stream(0);
    ck_assert(!progress_is_unfinished(context));
    struct fence work = core_hold(stream);
    if (_i)
        progress_ask(work, PROGRESS_TO_REUSE);
    ck_assert(progress_is_unfinished(context));
    core_release();
    CHECK(driver.cuStreamSynchronize(stream->key.handle));
    ck_assert(!progress_is_unfinished(context));
    ck_assert_uint_eq(core_calls("cuStreamQuery"), _i ? 0 : 2);
}
END_TEST

START_TEST(that_question_leaves_a_capture_alone)
{
    CUgraph graph;
    struct context *context = core_start();
    struct stream *stream = core_stream(0);
    core_hold(stream);
    CHECK(driver.cuStreamBeginCapture_v2(stream->key.handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
    progress_is_unfinished(context);
    ck_assert_int_eq(driver.cuStreamEndCapture(stream->key.handle, &graph), CUDA_SUCCESS);
    core_release();
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_reason_has_its_own_rule, 0, COUNT(rules));
    tcase_add_test(tests, a_mark_proves_the_work_before_it_and_no_more);
    tcase_add_test(tests, a_tick_survives_the_wrap_of_its_32_bit_mark);
    tcase_add_test(tests, a_refused_mark_is_not_waited_for_and_the_user_is_told);
    tcase_add_loop_test(tests, at_exit_the_driver_is_asked_only_about_unmarked_work, 0, 2);
    tcase_add_test(tests, that_question_leaves_a_capture_alone);
}
