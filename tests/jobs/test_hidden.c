/* What one run sees beyond a guard page at the end, and what it says of the rest. This runs on both drivers.
 */
#include "tests/jobs/job.h"

#define BEFORE "kind=out-of-bounds; access=read; kernel.name=sum_words; distance=-1; @sum_words"
#define PAINT "kind=out-of-bounds; access=read; kernel.name=gather_word; buffer.argument=0; used_as=index; "
#define HOST \
    "kind=out-of-bounds; access=write; kernel.name=fill_words; buffer.size=4096; distance=0; reach=8; "

static const struct job_case cases[] = {
    {"hidden read_before_start", SILENT},
    {"hidden read_before_start loop", JOB_FAILED, BEFORE},
    {"hidden read_before_start loop plain", JOB_FAILED, BEFORE},
    {"hidden read_before_start late", JOB_FAILED, BEFORE},
    {"hidden read_before_start late growing", JOB_FAILED, BEFORE},
    {"hidden read_before_start late correct", SILENT},
    {"CUFENCE_GUARD=after hidden read_before_start loop", SILENT},
    {"hidden last_batch", JOB_FAILED, "buffer.size=512; distance=0"},
    {"hidden copied_overrun", JOB_FINDING, "access=write; kernel.name=copy_bytes; buffer.argument=0"},
    {"hidden paint_as_index", JOB_FAILED, PAINT "distance=0; facts~index into argument 2"},
    {"hidden paint_as_index far", JOB_FAILED, PAINT "facts~after the end"},
    {"hidden paint_as_index before", JOB_FAILED, PAINT "facts~index into argument 2"},
    {"hidden paint_as_index itself", JOB_FAILED, PAINT "facts~index into argument 0"},
    {"CUFENCE_SIM_FATBINS=off hidden paint_as_index", JOB_FAILED, PAINT "distance=0"},
    {"hidden far_overrun", JOB_FAILED, "kind=out-of-bounds; buffer.argument=2; distance=50331648"},
    {"hidden host_address_reused", SILENT},
    {"hidden host_overrun", JOB_FINDING, HOST "space=pinned; allocated@cuMemHostAlloc"},
    {"hidden host_overrun freed", JOB_FINDING, HOST "space=pinned"},
    {"hidden host_overrun managed", JOB_FINDING, HOST "space=managed; allocated@cuMemAllocManaged"},
    {"hidden host_overrun managed freed", JOB_FINDING, HOST "space=managed"},
    {"hidden host_overrun managed freed correct", SILENT},
    {"hidden host_overrun correct", SILENT},
    {"hidden host_sizes", SILENT},
    {"CUFENCE_FILL=nan CUFENCE_ALIGN=1 hidden odd_fill", SILENT},
    {"CUFENCE_FILL=nan hidden odd_fill", SILENT},
    {"CUFENCE_MODE=strict unwritten_index", JOB_FAILED,
     "kind=uninitialized; certainty=suspected; next~cufence hunt"},
    {"CUFENCE_MODE=strict CUFENCE_FILL=zero unwritten_index", SILENT},
    {"CUFENCE_FILL=nan CUFENCE_POISON=0-0 unwritten_index", SILENT},
};

START_TEST(a_run_sees_it)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(a_flip_comes_at_the_same_launch_in_every_run)
{
    struct job jobs[3] = {0};
    for (int i = 0; i < COUNT(jobs); i++)
        jobs[i].command = TEXT("CUFENCE_SIM_SEED=%d hidden read_before_start late", i + 1);
    job_run_all(jobs, COUNT(jobs));
    for (int i = 0; i < COUNT(jobs); i++)
        job_assert_claims(&jobs[i], jobs[i].report,
                          "findings.0.buffer.size=4000; findings.0.kind=out-of-bounds");
    for (int i = 1; i < COUNT(jobs); i++)
        ck_assert_int_eq(json_number_at(jobs[i].report, "findings.0.launch"),
                         json_number_at(jobs[0].report, "findings.0.launch"));
}
END_TEST

START_TEST(a_copy_past_pinned_or_managed_memory_fails_as_it_does_natively)
{
    job_assert_passes_natively("hidden host_sizes too_long");
    struct job job = job_run("hidden host_sizes too_long");
    job_assert_ending(&job, JOB_FINDING, 3);
    job_assert_claims(&job, json_at(job.report, "findings.0"),
                      "kind=out-of-bounds; buffer.size=5000; reach=4");
}
END_TEST

START_TEST(a_clean_run_ends_in_two_lines)
{
    struct job job = job_run("hidden registered");
    job_assert_claims(&job, job.report, "coverage.unchecked=1; coverage.not_checked.0.count=1");
    const char *second = strchr(job.outcome.err, '\n') + 1;
    ck_assert_contains(job.outcome.err, "cufence: no findings in 1 launch");
    ck_assert_contains(second, "Not checked: pinned or registered buffers (1)");
    ck_assert_str_eq(strstr(second, "cufence hunt"), "cufence hunt -- COMMAND\n");
    ck_assert_str_eq(strchr(second, '\n'), "\n");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_run_sees_it, 0, COUNT(cases));
    tcase_add_test(tests, a_flip_comes_at_the_same_launch_in_every_run);
    tcase_add_test(tests, a_copy_past_pinned_or_managed_memory_fails_as_it_does_natively);
    tcase_add_test(tests, a_clean_run_ends_in_two_lines);
}
