/* The heap's costs, as the simulated driver counts them, and its answers. What also runs in record mode is
 * how the driver's own memory behaves. */
#include "tests/jobs/job.h"

#define AS_RECORDED "CUFENCE_SIM_MEMORY=80G CUFENCE_ALIGN=16 recorded $ROOT/tests/jobs/data/"
#define STRAY_BYTE \
    "kind=out-of-bounds; kernel.name=fill_bytes; @bad_step; allocated@&tensor; buffer.size=1000; "

static const struct job_case cases[] = {
    {"memory steady_loop", SILENT},
    {"CUFENCE_BUDGET=400M CUFENCE_ALIGN=16 memory steady_loop", SILENT},
    {"memory late_in_a_loop correct", SILENT},
    {"memory late_in_a_loop after", JOB_FINDING, STRAY_BYTE "distance=0"},
    {"memory late_in_a_loop before", JOB_FINDING, STRAY_BYTE "distance=-1"},
    {"memory late_in_a_loop after last", JOB_FINDING, STRAY_BYTE "distance=0"},
    {"CUFENCE_BUDGET=0 memory late_in_a_loop before last", JOB_FINDING, STRAY_BYTE "distance=-1"},
    {AS_RECORDED "gpt2.allocations 128 20", SILENT},
    {AS_RECORDED "resnet50.allocations 125 25", SILENT},
    {AS_RECORDED "changing_shapes.allocations 230 25", SILENT},
    {"memory in_a_larger_slot correct", SILENT},
    {"memory in_a_larger_slot after", JOB_FAILED, "kind=out-of-bounds; buffer.size=62914560; distance=0"},
    {"memory in_a_larger_slot before", JOB_FINDING,
     "kind=out-of-bounds; buffer.size=62914560; kernel.name=fill_bytes"},
    {"memory many_small", JOB_FINDING,
     "kind=out-of-bounds; kernel.name=fill_bytes; buffer.size=100; reach=4"},
    {"memory growing_sizes", SILENT},
    {"CUFENCE_GUARD=none memory growing_sizes", SILENT},
    {"CUFENCE_SIM_MEMORY=1G memory fill_the_device", SILENT},
    {"CUFENCE_SIM_MEMORY=1G CUFENCE_GUARD=none memory fill_the_device", SILENT},
    {"memory accounts", SILENT},
    {"CUFENCE_BUDGET=0 memory accounts", SILENT},
    {"CUFENCE_GUARD=none memory accounts", SILENT},
    {"memory pointer_queries", SILENT},
    {"CUFENCE_BUDGET=0 memory pointer_queries", SILENT},
    {"CUFENCE_GUARD=none memory pointer_queries", SILENT},
    {"CUFENCE_MODE=record memory pointer_queries", SILENT},
    {"CUFENCE_MODE=strict memory fresh_memory_is_nan", SILENT},
    {"CUFENCE_MODE=strict CUFENCE_BUDGET=0 memory fresh_memory_is_nan", SILENT},
    {"CUFENCE_BUDGET=64M memory every_site_gets_guards", JOB_FAILED,
     "kind=out-of-bounds; access=read; allocated@&rare"},
};

START_TEST(the_heap_behaves)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(a_limit_on_addresses_lowers_coverage_and_says_so)
{
    struct job job = job_check(&(struct job_case){"memory limited_addresses", JOB_FAILED,
                                                  "kind=out-of-bounds; buffer.size=2097152; distance=0"});
    job_assert_claims(
        &job, job.report,
        "coverage.guarded=1000; coverage.unchecked=1; notes~ulimit -v; notes~ran out of addresses");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_limit_on_addresses_lowers_coverage_and_says_so);
    tcase_add_loop_test(tests, the_heap_behaves, 0, COUNT(cases));
}
