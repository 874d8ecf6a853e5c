/* Under cufence a job gets the driver's answers, order and waits. This suite also runs on a GPU, which it
 * fills.
 */
#include "tests/jobs/job.h"
#include "tests/process/shell.h"

#define BODY "kernel.name=fill_words; buffer.size=4096; @cuGraphLaunch; captured@\"fill_words\", input; "

static const struct job_case cases[] = {
    {"answers first_allocation", SILENT},
    {"answers first_allocation ordered", SILENT},
    {"CUFENCE_MODE=strict answers first_allocation", SILENT},
    {"answers failing_allocation", SILENT},
    {"answers failing_allocation nearly", SILENT},
    {"answers failing_allocation nearly ordered", SILENT},
    {"answers allocation_after_a_free", SILENT},
    {"answers handoff", SILENT},
    {"answers handoff ordered", SILENT},
    {"answers handoff keeping", SILENT},
    {"answers registration", SILENT},
    {"answers sync_memops", SILENT},
    {"answers calls_in_capture", SILENT},
    {"answers texture", SILENT},

    {"sharing owner", SILENT},
    {"sharing owner copy", JOB_FAILED, "kind=out-of-bounds; buffer.size=4000; @cuMemsetD32(shared, 0"},

    {"orders event_in_graph", SILENT},
    {"orders event_in_graph set", SILENT},
    {"orders green_contexts", SILENT},
    {"CUFENCE_MODE=record orders green_contexts", SILENT},
    {"orders green_contexts overrun", JOB_FAILED,
     "kind=out-of-bounds; kernel.name=fill_words; allocated@&kept"},
    {"orders conditional_body", SILENT},
    {"orders conditional_body overrun", JOB_FAILED, BODY "kind=out-of-bounds"},
    {"orders conditional_body freed", JOB_FAILED, BODY "kind=use-after-free"},
    {"orders conditional_body freed nested", JOB_FAILED, BODY "kind=use-after-free"},
    {"orders deprecated_launch", JOB_FAILED, "kind=launch-failure; kernel.name=trap_now"},
    {"orders short_lived_streams correct", SILENT},
    {"orders short_lived_streams", JOB_FAILED, "kind=out-of-bounds; kernel.name=load_word; buffer.size=4096"},
};

START_TEST(a_job_gets_its_native_result_or_its_finding)
{
    job_check(&cases[_i]);
    if (!cases[_i].claims && strncmp(cases[_i].command, "CUFENCE", strlen("CUFENCE")) != 0)
        job_assert_passes_natively(cases[_i].command);
}
END_TEST

START_TEST(a_texture_that_our_alignment_breaks_names_the_option)
{
    struct job job = job_run("CUFENCE_ALIGN=16 answers texture");
    ck_assert_status(job.outcome, JOB_FAILED);
    ck_assert_contains(job.outcome.err, "run with --align 512");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_gets_its_native_result_or_its_finding, 0, COUNT(cases));
    tcase_add_test(tests, a_texture_that_our_alignment_breaks_names_the_option);
}
