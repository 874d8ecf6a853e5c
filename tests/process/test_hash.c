#include <stdlib.h>

#include "interpose/shared/hash.h"
#include "tests/support/suite.h"

enum {
    SIDE = 512
};

static int by_value(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint64_t));
}

/* Keys are made of ids, and equal keys merge findings. */
START_TEST(pairs_of_small_numbers_have_keys_of_their_own)
{
    static uint64_t keys[SIDE * SIDE];
    size_t equal = 0;
    for (uint64_t i = 0; i < SIDE * SIDE; i++)
        keys[i] = hash_mix(i / SIDE, i % SIDE);
    qsort(keys, SIDE * SIDE, sizeof *keys, by_value);
    for (size_t i = 1; i < SIDE * SIDE; i++)
        equal += keys[i] == keys[i - 1];
    ck_assert_uint_eq(equal, 0);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, pairs_of_small_numbers_have_keys_of_their_own);
}
