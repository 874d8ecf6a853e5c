/* A bug that PyTorch's pool hides is reported with its tensor, and its correct twin is silent. */
#include "tests/pytorch/release.h"

#define STRICT "CUFENCE_MODE=strict"
/* With so little, tensors in a private pool must share slots. */
#define TIGHT "CUFENCE_BUDGET=64M"

#define WRITE "kind=out-of-bounds; access=write; kernel.name=fill_words; allocated@victim =; "
#define PAST_END WRITE "buffer.size=4000; distance=0"
#define BEFORE WRITE "buffer.size=4000; distance=-4; evidence=redzone"
#define IN_SLACK WRITE "buffer.size=4004; distance=0; reach=4; evidence=redzone"
#define CAPTURED "; captured@fill_words"
#define FREED_INPUT                                                                \
    "kind=use-after-free; access=read; kernel.name=copy_bytes; buffer.size=4096; " \
    "allocated@allocator_allocate(4096); freed@allocator_free(input)"

static const struct {
    struct release_job job;
    int status;
    const char *claims;
} bugs[] = {
    {{NULL, "bugs eager"}, JOB_FAILED, PAST_END "; @fill_words"},
    {{NULL, "bugs.so eager"}, JOB_FAILED, PAST_END},
    {{NULL, "bugs eager before"}, JOB_FINDING, BEFORE},
    {{NULL, "bugs eager slack"}, JOB_FINDING, IN_SLACK},
    {{"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", "bugs eager"}, JOB_FAILED, PAST_END},
    {{"CUFENCE_POOLS=uncached", "bugs eager"}, JOB_FAILED, PAST_END},
    {{"PYTORCH_NO_CUDA_MEMORY_CACHING=1", "bugs eager"}, JOB_FAILED, PAST_END},
    {{NULL, "bugs eager expandable"}, JOB_FAILED, PAST_END},
    {{"CUFENCE_SIM_MEMORY=1G", "bugs crowded"},
     JOB_FINDING,
     WRITE "buffer.size=3000000; distance=0; evidence=redzone"},
    {{NULL, "bugs missing_record_stream"}, JOB_FAILED, FREED_INPUT "; next~record_stream"},

    {{NULL, "bugs captured"}, JOB_FAILED, PAST_END CAPTURED},
    {{NULL, "bugs captured temporary"}, JOB_FAILED, PAST_END CAPTURED},
    {{NULL, "bugs captured before"}, JOB_FINDING, BEFORE},
    {{NULL, "bugs captured slack"}, JOB_FINDING, IN_SLACK},
    {{NULL, "bugs captured temporary before"}, JOB_FINDING, BEFORE},
    {{NULL, "bugs captured temporary slack"}, JOB_FINDING, IN_SLACK},
    {{TIGHT, "bugs shared_memory"}, JOB_FAILED, PAST_END CAPTURED},
    {{TIGHT " " STRICT, "bugs shared_memory decoys before"}, JOB_FINDING, BEFORE CAPTURED},
    {{TIGHT " " STRICT, "bugs shared_memory decoys slack"}, JOB_FINDING, IN_SLACK CAPTURED},
    {{NULL, "bugs graph_input_freed"}, JOB_FAILED, FREED_INPUT "; @cuGraphLaunch; captured@copy_bytes"},
};

START_TEST(the_bug_is_hidden_natively_and_reported_under_cufence)
{
    int row = release_row(_i);
    release_run_natively(release_of(_i), bugs[row].job);
    struct job job = release_run(release_of(_i), bugs[row].job);
    job_assert_finding(&job, bugs[row].status, bugs[row].claims);
    if (strstr(bugs[row].job.command, "shared_memory"))
        ck_assert_contains(job.outcome.out, "the three tensors share memory");
}
END_TEST

static void assert_twin_is_silent(const struct release *release, struct release_job buggy)
{
    struct job job =
        release_run(release, (struct release_job){buggy.variables, TEXT("%s correct", buggy.command)});
    job_assert_silent(&job);
    ck_assert_int_gt(json_number_at(job.report, "coverage.guarded"), 0);
}

START_TEST(the_twin_is_silent)
{
    assert_twin_is_silent(release_of(_i), bugs[release_row(_i)].job);
}
END_TEST

START_TEST(another_device_needs_peer_access)
{
    struct release_job what = {"CUFENCE_SIM_DEVICES=2", "bugs no_peer_access"};
    struct job job = release_run(release_of(_i), what);
    job_assert_finding(&job, JOB_FAILED,
                       "kind=wrong-device; kernel.name=fill_words; buffer.size=4000; buffer.device=0; "
                       "stream_device=1; allocated@remote =");
    assert_twin_is_silent(release_of(_i), what);
}
END_TEST

void suite_fill(TCase *tests)
{
    release_add_missing(tests);
    for (int row = 0; row < COUNT(bugs); row++) {
        release_add_test(tests, the_bug_is_hidden_natively_and_reported_under_cufence, row,
                         RELEASE_FIRST_SUPPORTED, RELEASE_NEWEST);
        release_add_test(tests, the_twin_is_silent, row, RELEASE_FIRST_SUPPORTED, RELEASE_NEWEST);
    }
    release_add_test(tests, another_device_needs_peer_access, 0, RELEASE_FIRST_SUPPORTED, RELEASE_NEWEST);
}
