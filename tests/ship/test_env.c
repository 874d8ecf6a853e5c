#include "tests/support/process.h"
#include "tests/support/suite.h"

#define SIMULATED "export LD_LIBRARY_PATH=$BUILD/sim; "
#define BUG "$BUILD/examples/driver/write_in_slack"

START_TEST(a_shell_puts_its_jobs_under_cufence)
{
    struct outcome job = process_run(SIMULATED "mkdir other; eval \"$(cufence env --exitcode 9 --dir \"it's "
                                               "\\$here\")\"; cd other; " BUG);
    ck_assert_int_eq(job.status, 9);
    ck_assert_contains(job.err, "out-of-bounds write");
    ck_assert_int_eq(process_run("cufence report \"it's \\$here\"").status, 1);
}
END_TEST

START_TEST(an_environment_file_is_enough)
{
    struct outcome job =
        process_run(SIMULATED "CUFENCE_EXITCODE=9 cufence env --plain > file; env $(cat file) " BUG);
    ck_assert_int_eq(job.status, 9);
}
END_TEST

START_TEST(other_preloads_are_kept_and_ours_is_not_doubled)
{
    struct outcome printed =
        process_run("export LD_PRELOAD=libm.so.6; eval \"$(cufence env)\"; "
                    "first=$LD_PRELOAD; eval \"$(LD_PRELOAD=libm.so.6:$LD_PRELOAD cufence env)\"; "
                    "echo $first; [ $LD_PRELOAD = libm.so.6:$first ]");
    ck_assert_contains(printed.out, "libm.so.6:/");
    ck_assert_contains(printed.out, "/lib/libcufence.so\n");
    ck_assert_int_eq(printed.status, 0);
}
END_TEST

static const char *const refusals[][2] = {
    {"--mode strcit", "strict"},
    {"--mdoe strict", "--mdoe"},
    {"--align 3", "--align"},
    {"--suppress missing", "cannot read the suppression file missing"},
    {"python", "use cufence run"},
    {"--plain --dir 'a\nb'", "line break"},
    {"--suppress $(echo 'out-of-bound a.py:1' >known; echo known)", "known:1: unknown kind out-of-bound;"},
    {"--suppress $(echo 'leak\u00a0a.py:1' >known; echo known)", "known:1 has a no-break space"},
};

START_TEST(a_mistake_prints_no_variables)
{
    struct outcome refused = process_run("cufence env %s", refusals[_i][0]);
    ck_assert_int_eq(refused.status, 2);
    ck_assert_str_eq(refused.out, "");
    ck_assert_contains(refused.err, refusals[_i][1]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_shell_puts_its_jobs_under_cufence);
    tcase_add_test(tests, an_environment_file_is_enough);
    tcase_add_test(tests, other_preloads_are_kept_and_ours_is_not_doubled);
    tcase_add_loop_test(tests, a_mistake_prints_no_variables, 0, sizeof refusals / sizeof *refusals);
}
