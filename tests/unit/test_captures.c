/* How long a capture lasts, as seen by whether we would wait for a context. */
#include <pthread.h>

#include "interpose/base/time.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/waits.h"
#include "tests/unit/core.h"

static struct context *context;

static bool any_is_open(void)
{
    return waits_for_context(context) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static void end(const struct stream *stream)
{
    lock_take(&main_lock);
    captures_end(&stream->key);
    lock_drop(&main_lock);
}

START_TEST(each_capture_is_ended_by_its_own_stream)
{
    context = core_start();
    struct stream *first = core_stream(0), *second = core_stream(0);
    ck_assert(!any_is_open());
    captures_begin(&first->key, context);
    captures_begin(&second->key, context);
    end(first);
    end(first);
    streams_destroy(core_stream(0)->key.handle, 0);
    ck_assert(any_is_open());
    end(second);
    ck_assert(!any_is_open());
}
END_TEST

START_TEST(a_capture_ends_with_its_stream_or_context_even_if_the_stream_is_untracked)
{
    context = core_start();
    struct stream_key key = _i % 2 ? core_stream(0)->key : (struct stream_key){.handle = (CUstream)&key};
    captures_begin(&key, context);
    streams_forget_context(&(struct context){0});
    ck_assert(any_is_open());
    if (_i / 2)
        streams_destroy(key.handle, 0);
    else
        streams_forget_context(context);
    ck_assert(!any_is_open());
}
END_TEST

static void *capture_on_own_stream(void *unused)
{
    struct stream *stream;
    CHECK(driver.cuCtxSetCurrent(context->handle));
    ck_assert_int_eq(streams_find(NULL, true, &stream), STREAM_RUNS);
    captures_begin(&stream->key, context);
    ck_assert(any_is_open());
    return unused;
}

START_TEST(that_of_a_per_thread_stream_ends_with_the_thread)
{
    pthread_t thread;
    context = core_start();
    ck_assert_int_eq(pthread_create(&thread, NULL, capture_on_own_stream, NULL), 0);
    pthread_join(thread, NULL);
    ck_assert(!any_is_open());
}
END_TEST

static void *begin_and_give_time(void *time)
{
    captures_begin(&(struct stream_key){0}, context);
    *(uint64_t *)time = time_steady();
    return NULL;
}

START_TEST(a_capture_lets_a_delayed_wait_of_ours_go_first_but_not_for_ever)
{
    pthread_t thread;
    uint64_t start = time_steady(), begun;
    context = core_start();
    ck_assert(captures_hold_off());
    ck_assert_int_eq(pthread_create(&thread, NULL, begin_and_give_time, &begun), 0);
    pthread_join(thread, NULL);
    ck_assert_uint_ge(begun - start, SECOND);
    captures_let_begin();
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_capture_lets_a_delayed_wait_of_ours_go_first_but_not_for_ever);
    tcase_add_test(tests, each_capture_is_ended_by_its_own_stream);
    tcase_add_loop_test(tests, a_capture_ends_with_its_stream_or_context_even_if_the_stream_is_untracked, 0,
                        4);
    tcase_add_test(tests, that_of_a_per_thread_stream_ends_with_the_thread);
}
