#include "interpose/base/arch/arch.h"
#include "interpose/base/numbers.h"
#include "tests/support/suite.h"

enum {
    ROOM = 4 * ARCH_CACHE_LINE,
    UNTOUCHED = 0xee
};

START_TEST(a_copy_past_the_caches_fills_its_last_line_and_no_more)
{
    _Alignas(ARCH_CACHE_LINE) unsigned char to[ROOM], from[ROOM];
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (unsigned char)i;
    for (size_t size = 0; size < ROOM - ARCH_CACHE_LINE; size++) {
        memset(to, UNTOUCHED, sizeof to);
        arch_copy_past_caches(to, from + 1, size);
        arch_finish_copies();
        for (size_t i = 0; i < ROOM; i++)
            ck_assert_uint_eq(to[i], i < size ? i + 1 : i < round_up(size, ARCH_CACHE_LINE) ? 0 : UNTOUCHED);
    }
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_copy_past_the_caches_fills_its_last_line_and_no_more);
}
