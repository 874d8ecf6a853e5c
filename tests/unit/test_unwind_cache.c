#include <stdlib.h>

#include "interpose/stacks/native.h"
#include "interpose/stacks/unwind_cache.h"
#include "tests/support/suite.h"

enum {
    DEPTH = 8
};

/* What this stack was first given; if it is new, it is given `name`. */
__attribute__((noinline)) static const char *name_of_stack(uint64_t key, const char *name)
{
    const void *frame = __builtin_frame_address(0);
    const char *known = unwind_cache_find(key, frame);
    if (!known)
        unwind_cache_add(key, frame, DEPTH, (void *)name);
    return known;
}

__attribute__((noinline, unused)) static const char *through_a_helper(uint64_t key, const char *name)
{
    const char *volatile known = name_of_stack(key, name); /* no tail call */
    return known;
}

START_TEST(stacks_of_equal_depth_are_told_apart)
{
#ifdef __SANITIZE_THREAD__
    suite_skip("libunwind is not used under ThreadSanitizer");
#else
    static const char *seen[3][2];
    native_start();
    for (volatile int round = 0; round < 3; round++) {
        uint64_t key = round == 2;
        seen[round][0] = through_a_helper(key, "first line");
        seen[round][1] = through_a_helper(key, "second line");
    }
    ck_assert(!seen[0][0] && !seen[0][1]);
    ck_assert_pstr_eq(seen[1][0], "first line");
    ck_assert_pstr_eq(seen[1][1], "second line");
    ck_assert_msg(!seen[2][0] && !seen[2][1], "another key must not match");
#endif
}
END_TEST

#define FOUR_LINES(call) (call, call, call, call)

START_TEST(many_stacks_of_one_key_and_depth_are_all_kept)
{
#ifdef __SANITIZE_THREAD__
    suite_skip("libunwind is not used under ThreadSanitizer");
#else
    int known = 0;
    native_start();
    for (volatile int round = 0; round < 2; round++)
        FOUR_LINES(FOUR_LINES(known += through_a_helper(0, "a line") != NULL));
    ck_assert_int_eq(known, 16);
#endif
}
END_TEST

/* Far more keys than the cache holds, so that entries which others expect to follow them are evicted. */
START_TEST(an_evicted_stack_is_never_taken_for_another)
{
#ifdef __SANITIZE_THREAD__
    suite_skip("libunwind is not used under ThreadSanitizer");
#else
    static char names[20000];
    size_t found = 0;
    unsigned seed = 1;
    native_start();
    for (int step = 0; step < 100000; step++) {
        uint64_t key = step % 2 ? (unsigned)rand_r(&seed) % sizeof names : (uint64_t)step % 16;
        const char *known = through_a_helper(key, &names[key]);
        ck_assert(!known || known == &names[key]);
        found += known != NULL;
    }
    ck_assert_uint_gt(found, 50000);
#endif
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, stacks_of_equal_depth_are_told_apart);
    tcase_add_test(tests, many_stacks_of_one_key_and_depth_are_all_kept);
    tcase_add_test(tests, an_evicted_stack_is_never_taken_for_another);
}
