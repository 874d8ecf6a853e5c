/* What the checked library checks about locks as it runs, and turns. */
#include <pthread.h>
#include <signal.h>

#include "interpose/base/log.h"
#include "interpose/base/time.h"
#include "interpose/base/turn.h"
#include "tests/support/suite.h"

/* The mistakes are made through pointers, which the compiler's check cannot follow. */
static void (*volatile take)(struct lock *) = lock_take;
static void (*volatile drop)(struct lock *) = lock_drop;

START_TEST(locks_are_taken_in_their_order)
{
    lock_take(&unmap_lock);
    lock_take_shared(&access_lock);
    lock_take(&main_lock);
    ck_assert_pstr_eq(lock_innermost_held(), "main_lock");
    lock_drop(&main_lock);
    ck_assert_pstr_eq(lock_innermost_held(), "access_lock");
    lock_drop_shared(&access_lock);
    lock_drop(&unmap_lock);
    ck_assert_ptr_null(lock_innermost_held());
}
END_TEST

START_TEST(a_mistake_is_fatal)
{
    take(&main_lock);
    if (_i == 0)
        take(&images_lock);
    else if (_i == 1)
        take(&main_lock);
    else if (_i == 2)
        drop(&images_lock);
    else if (_i == 3)
        log_line("a write");
    else
        time_pause(&(struct deadline){0});
}
END_TEST

START_TEST(its_holder_is_told_that_a_lock_cannot_be_obtained)
{
    ck_assert(lock_is_obtainable(&main_lock));
    take(&main_lock);
    ck_assert(!lock_is_obtainable(&main_lock));
    drop(&main_lock);
}
END_TEST

static void *try_turn(void *turn)
{
    bool begun = turn_begin(turn, MILLISECOND);
    if (begun)
        turn_end(turn);
    return begun ? turn : NULL;
}

static bool another_thread_gets(struct turn *turn)
{
    pthread_t thread;
    void *result;
    ck_assert_int_eq(pthread_create(&thread, NULL, try_turn, turn), 0);
    pthread_join(thread, &result);
    return result != NULL;
}

START_TEST(nobody_waits_for_a_turn_for_ever)
{
    static struct turn turn;
    ck_assert(turn_begin(&turn, 0));
    ck_assert(!turn_begin(&turn, UINT64_MAX));
    ck_assert(!another_thread_gets(&turn));
    turn_end(&turn);
    ck_assert(another_thread_gets(&turn));
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, locks_are_taken_in_their_order);
    tcase_add_loop_test_raise_signal(tests, a_mistake_is_fatal, SIGABRT, 0, 5);
    tcase_add_test(tests, its_holder_is_told_that_a_lock_cannot_be_obtained);
    tcase_add_test(tests, nobody_waits_for_a_turn_for_ever);
}
