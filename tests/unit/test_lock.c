/* The library's lock, with more threads than processors and holders that sleep. */
#include <pthread.h>
#include <unistd.h>

#include "interpose/base/lock.h"
#include "tests/support/suite.h"

enum {
    THREADS = 16,
    TURNS = 20000,
    TURNS_PER_SLEEP = 1000
};

static volatile long count;

static void *take_turns(void *unused)
{
    for (int turn = 0; turn < TURNS; turn++) {
        lock_take();
        long seen = count;
        if (turn % TURNS_PER_SLEEP == 0)
            usleep(100);
        count = seen + 1;
        lock_drop();
    }
    return unused;
}

START_TEST(one_thread_holds_it_at_a_time_and_each_gets_it)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, take_turns, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(count, (long)THREADS * TURNS);
}
END_TEST

START_TEST(its_holder_is_told_that_it_cannot_be_obtained)
{
    ck_assert(lock_is_obtainable());
    lock_take();
    ck_assert(!lock_is_obtainable());
    lock_drop();
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, one_thread_holds_it_at_a_time_and_each_gets_it);
    tcase_add_test(tests, its_holder_is_told_that_it_cannot_be_obtained);
}
