/* Work that goes through OptiX's table, with a made-up OptiX. tests/gpu/test_drjit.py has the real one. */
#include "tests/jobs/job.h"

#define OVERRUN "kind=out-of-bounds; certainty=observed; access=write; buffer.size=4096; "
#define LAUNCH OVERRUN "kernel.name=optixLaunch; @while (launch(; allocated@cuMemAlloc(&picture; "

static const struct job_case cases[] = {
    {"rays launches", JOB_FAILED, LAUNCH "buffer.argument=0; next.0=none"},
    {"rays launches until_refused", JOB_FAILED, LAUNCH "buffer.argument=0"},
    {"rays launches pageable", JOB_FAILED, LAUNCH "notes~not among the arguments"},
    {"CUFENCE_GUARD=none CUFENCE_MODE=strict rays launches", JOB_FINDING, LAUNCH "distance=0"},
    {"rays launches correct", SILENT},
    {"rays builds", JOB_FAILED, OVERRUN "kernel.name=optixAccelBuild; @EXPECT(!build("},
    {"rays builds correct", SILENT},
};

START_TEST(its_work_is_named_like_a_kernel)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(an_unknown_version_is_left_alone_and_the_summary_says_so)
{
    struct job job = job_run("rays launches unknown correct");
    job_assert_silent(&job);
    job_assert_claims(&job, job.report, "coverage.launches=0; notes~OptiX launches were not recorded");
}
END_TEST

START_TEST(confirm_says_why_it_cannot_replay_one)
{
    job_run("rays launches");
    struct outcome confirm = process_run("cufence confirm job-*.logs");
    ck_assert_contains(confirm.err, "work of OptiX's");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, its_work_is_named_like_a_kernel, 0, COUNT(cases));
    tcase_add_test(tests, an_unknown_version_is_left_alone_and_the_summary_says_so);
    tcase_add_test(tests, confirm_says_why_it_cannot_replay_one);
}
