/* What cufence waits for, and what it does not: around captures, at exit, and with standard error full. This
 * suite also runs on a GPU, which it fills. */
#include "tests/jobs/job.h"

#define UNMARKED "CUFENCE_EVIDENCE=record "
#define OVERRUN JOB_FINDING, "kind=out-of-bounds; kernel.name=fill_bytes; buffer.size=4096; distance=0"

static const struct job_case cases[] = {
    {"captures free_beside_capture", SILENT},
    {"captures free_beside_capture abandoned", SILENT},
    {UNMARKED "captures free_beside_capture", SILENT},
    {"CUFENCE_GUARD=none captures free_beside_capture", SILENT},
    {"captures free_inside_capture", SILENT},
    {"captures free_after_capture destroyed", SILENT},
    {"captures free_after_capture reset", SILENT},

    {"exits fault_at_exit", OVERRUN},
    {UNMARKED "exits fault_at_exit", OVERRUN},
    {UNMARKED "exits fault_at_exit legacy", OVERRUN},
    {UNMARKED "exits fault_at_exit per-thread", OVERRUN},
    {UNMARKED "exits fault_at_exit destroyed", OVERRUN},
    {UNMARKED "exits fault_at_exit correct", SILENT},
    {UNMARKED "exits fault_at_exit per-thread correct", SILENT},
};

START_TEST(a_job_gets_the_waits_that_it_needs)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(a_full_standard_error_stops_neither_the_job_nor_its_exit)
{
    struct job job = job_run_checked(_i ? UNMARKED "CUFENCE_HANG=0.1 exits full_stderr"
                                        : "CUFENCE_HANG=0.1 exits full_stderr");
    job_assert_silent(&job);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_gets_the_waits_that_it_needs, 0, COUNT(cases));

    tcase_add_loop_test(tests, a_full_standard_error_stops_neither_the_job_nor_its_exit, 0, 2);
}
