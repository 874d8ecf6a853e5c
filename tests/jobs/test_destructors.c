/* What a job does in its exit handlers and destructors. */
#include "tests/jobs/job.h"

#define LEAKS "CUFENCE_LEAKS=on "
#define TORN_DOWN "CUFENCE_SIM_TEARDOWN=on "
#define OVERRUN "kind=out-of-bounds; kernel.name=fill_bytes; allocated@&buffer"

static const struct job_case cases[] = {
    {LEAKS "destructors before_init", SILENT},
    {LEAKS "destructors before_context", SILENT},
    {LEAKS "destructors fini", SILENT},
    {LEAKS "destructors before_init reset", SILENT},
    {LEAKS "destructors before_init reset copy", SILENT},
    {LEAKS TORN_DOWN "destructors before_init", SILENT},
    {LEAKS TORN_DOWN "destructors before_init async", SILENT},
    {LEAKS TORN_DOWN "destructors fini copy", SILENT},
    {LEAKS TORN_DOWN "destructors before_init keep", 0, "kind=leak; allocated@&buffer"},
    {LEAKS "destructors before_init reset keep", 0, "kind=leak; allocated@&buffer"},

    {"destructors before_init twice", JOB_FINDING, "kind=invalid-free"},
    {TORN_DOWN "destructors fini twice", JOB_FINDING, "kind=invalid-free"},
    {"destructors before_init overrun", JOB_FINDING, OVERRUN},
    {"destructors fini overrun keep", JOB_FINDING, OVERRUN},
    {"destructors before_init fault keep", JOB_FINDING, OVERRUN},
    {TORN_DOWN "destructors before_context overrun keep", JOB_FINDING, OVERRUN},
    {TORN_DOWN "destructors before_init overrun_in_main keep", JOB_FINDING, OVERRUN},
};

START_TEST(it_is_judged_like_the_rest_of_the_job)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(it_sets_the_status_without_cufence_run)
{
    struct outcome job = process_run("LD_LIBRARY_PATH=$BUILD/sim LD_PRELOAD=$BUILD/lib/libcufence.so "
                                     "$BUILD/tests/jobs/programs/destructors fini twice");
    ck_assert_int_eq(job.status, JOB_FINDING);
    ck_assert_contains(job.err, "SUMMARY: cufence: invalid free");
}
END_TEST

START_TEST(a_handler_that_ends_the_process_loses_nothing)
{
    struct job job = job_run("destructors before_init overrun_in_main vanish");
    job_assert_finding(&job, JOB_FINDING, OVERRUN);
    ck_assert_str_eq(process_run("find . -path '*.logs/*' -size +1M").out, "");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, it_is_judged_like_the_rest_of_the_job, 0, COUNT(cases));
    tcase_add_test(tests, it_sets_the_status_without_cufence_run);
    tcase_add_test(tests, a_handler_that_ends_the_process_loses_nothing);
}
