/* Sharing a buffer from a process that runs out of file descriptors. */
#include "tests/jobs/job.h"

static const struct job_case cases[] = {{"descriptors", SILENT}, {"descriptors lowered", SILENT}};

START_TEST(the_other_process_can_still_open_it)
{
    job_check(&cases[_i]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_other_process_can_still_open_it, 0, COUNT(cases));
}
