/* A program cannot tell that the allocator's calls are made late. */
#include "tests/pytorch/release.h"

#define SMALL "CUFENCE_SIM_MEMORY=1G"
#define EXPANDABLE "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"

enum {
    FIRST_WITH_BACKLOG = 6
};

static const struct {
    int since;
    struct release_job job;
    const char *loops; /* how each was served */
} cases[] = {
    {6, {NULL, "backlog statistics"}, "batched;batched;"},
    {6, {NULL, "backlog snapshot"}, "batched;batched;"},
    {6, {NULL, "backlog empty_cache"}, "batched;batched;batched;"},
    {6, {NULL, "backlog raw"}, "batched;batched;batched;"},
    {6, {NULL, "backlog profiler"}, "batched;direct;batched;"},
    {6, {NULL, "backlog history"}, "batched;direct;"},
    {6, {SMALL, "backlog fraction"}, "batched;direct;direct;"},
    {10,
     {SMALL " PYTORCH_CUDA_ALLOC_CONF=per_process_memory_fraction:0.03125", "backlog fraction from_settings"},
     "direct;direct;direct;"},
    {6, {NULL, "backlog record_stream"}, "batched;direct;direct;"},
    {6, {NULL, "backlog private_pool"}, "batched;direct;batched;batched;"},
    {6, {NULL, "backlog many_frees"}, "batched;batched;"},
    {6, {NULL, "backlog at_random"}, "batched;"},
    {6, {EXPANDABLE, "backlog at_random"}, "batched;"},
    {6, {NULL, "backlog late_segment"}, "batched;waits;batched;"},
    {6, {EXPANDABLE, "backlog late_segment"}, "batched;waits;batched;"},
    {6, {NULL, "backlog threads"}, "batched;"},
    {6, {"CUFENCE_SIM_DEVICES=2", "backlog two_devices"}, "batched;batched;"},
    {6, {NULL, "backlog in_a_child"}, "batched;batched;"},
    {6, {NULL, "backlog by_the_bookkeeper"}, "batched;settled;batched;"},
    {6, {"CUFENCE_SIM_DEVICES=2", "backlog by_the_bookkeeper second"}, "batched;settled;batched;"},
    {6, {NULL, "backlog bookkeepers_segment"}, "batched;grew;batched;"},
    {6, {NULL, "backlog bookkeepers_segment fails"}, "batched;grew;batched;"},
    {6, {NULL, "backlog destroyed_stream"}, "batched;waits;batched;"},
    {6, {NULL, "backlog during_a_capture"}, "batched;batched;"},
    {6, {NULL, "backlog forks"}, "batched;batched;"},
    {6, {NULL, "backlog exits"}, "batched;"},
};

START_TEST(a_long_program_sees_no_difference)
{
    int row = release_row(_i);
    struct job job = release_assert_as_native(release_of(_i), cases[row].job);
    ck_assert_msg(strncmp(job.outcome.err, cases[row].loops, strlen(cases[row].loops)) == 0,
                  "%s\nsaid %.200s", job.command, job.outcome.err);
    job_assert_claims(&job, job.report, "coverage.unchecked=0");
}
END_TEST

START_TEST(an_older_allocator_gets_each_call_at_once)
{
    struct job job =
        release_assert_as_native(release_of(_i), (struct release_job){NULL, "backlog statistics"});
    ck_assert_contains(job.outcome.err, "direct;direct;");
}
END_TEST

void suite_fill(TCase *tests)
{
    release_add_missing(tests);
    for (int row = 0; row < COUNT(cases); row++)
        release_add_test(tests, a_long_program_sees_no_difference, row, cases[row].since, RELEASE_NEWEST);
    release_add_test(tests, an_older_allocator_gets_each_call_at_once, 0, RELEASE_FIRST_SUPPORTED,
                     FIRST_WITH_BACKLOG - 1);
}
