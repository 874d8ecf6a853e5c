/* A kernel's assertions, read from its code. */
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/readers/binaries/conditions.h"
#include "tools/text/text.h"

static struct arena arena;

static const char *const kernels[][2] = {
    {"one", "index < size"}, {"two", "rows / step != 7, rows % step == 0"}, {"none", ""}, {"absent", ""}};

START_TEST(each_kernel_has_only_its_own)
{
    size_t size;
    const char *cubin = process_read(_i % 2 ? "tests/images/data/asserting_80.cubin"
                                            : "tests/images/data/asserting_90.cubin",
                                     &size),
               *all = NULL;
    text_list conditions = conditions_of_kernel(&arena, cubin, size, kernels[_i / 2][0]);
    LIST_EACH (condition, &conditions)
        all = text_join(&arena, all, *condition);
    ck_assert_str_eq(text_or_empty(all), kernels[_i / 2][1]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_kernel_has_only_its_own, 0, 2 * COUNT(kernels));
}
