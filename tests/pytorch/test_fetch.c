/* tools/scripts/fetch_pytorch.py, against a made-up index. */
#include "tests/process/shell.h"

static struct outcome fetch(const char *flaw, const char *version)
{
    return process_run("mkdir -p files; python3 $ROOT/tests/pytorch/with_index.py %s "
                       "python3 $ROOT/tools/scripts/fetch_pytorch.py files %s",
                       flaw, version);
}

START_TEST(only_the_allocator_is_fetched_and_only_once)
{
    struct outcome first = fetch("none", "2.99.0");
    ck_assert_status(first, 0);
    ck_assert_contains(first.out, "served a part");
    ck_assert_str_eq(process_run("cd files; grep -r . | LC_ALL=C sort").out,
                     "2.99.0/include/c10/cuda/CUDACachingAllocator.h:the header\n"
                     "2.99.0/lib/libc10.so:the first library\n"
                     "2.99.0/lib/libc10_cuda.so:the second library\n");
    ck_assert_str_eq(process_run("ls -A files/2.99.0/lib").out, "libc10.so\nlibc10_cuda.so\n");
    struct outcome second = fetch("none", "2.99.0");
    ck_assert_status(second, 0);
    ck_assert_str_eq(second.out, "served nothing\n");
}
END_TEST

static const struct {
    const char *flaw, *version, *message;
} failures[] = {
    {"none", "2.99", "has no wheel of this version"},
    {"no-ranges", "2.99.0", "does not answer range requests"},
    {"damaged", "2.99.0", "Bad CRC"},
    {"incomplete", "2.99.0", "has no torch/lib/libc10_cuda.so"},
};

START_TEST(a_failure_is_explained_and_leaves_nothing)
{
    struct outcome outcome = fetch(failures[_i].flaw, failures[_i].version);
    ck_assert_status(outcome, 1);
    ck_assert_contains(outcome.err, failures[_i].message);
    ck_assert_lacks(outcome.err, "Traceback");
    ck_assert_str_eq(process_run("ls -A files").out, "");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, only_the_allocator_is_fetched_and_only_once);
    tcase_add_loop_test(tests, a_failure_is_explained_and_leaves_nothing, 0, COUNT(failures));
}
