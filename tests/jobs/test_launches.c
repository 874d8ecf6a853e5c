/* Refused launches name their limit, with both numbers. The simulated driver has an H100's. */
#include "tests/jobs/job.h"

static const struct {
    const char *too_much, *most, *claims;
} limits[] = {
    {"plain,2147483648,1,1,1,1,1", "plain,2147483647,1,1,1,1,1",
     "limit=grid; asked=2147483648; allowed=2147483647"},
    {"plain,1,65536,1,1,1,1", "plain,1,65535,1,1,1,1",
     "limit=grid; asked=65536; allowed=65535; facts~grid's y"},
    {"plain,1,1,65536,1,1,1", "plain,1,1,65535,1,1,1",
     "limit=grid; asked=65536; allowed=65535; facts~grid's z"},
    {"plain,1,1,1,32,33,1", "plain,1,1,1,32,32,1", "limit=block; asked=1056; allowed=1024"},
    {"plain,1,1,1,1,1,65", "plain,1,1,1,1,1,64", "limit=block; asked=65; allowed=64; facts~block's z"},
    {"plain,1,0,1,1,1,1", "plain,1,1,1,1,1,1", "limit=empty; asked=0; allowed=1"},
    {"bounded,1,1,1,129,1,1", "bounded,1,1,1,128,1,1", "limit=launch-bounds; asked=129; allowed=128"},
    {"hungry,1,1,1,513,1,1", "hungry,1,1,1,512,1,1", "limit=registers; asked=69632; allowed=65536"},
    {"plain,1,1,1,1,1,1,49153", "plain,1,1,1,1,1,1,49152",
     "limit=shared-memory-opt-in; asked=49153; allowed=49152; next~cudaFuncSetAttribute"},
    {"plain,1,1,1,1,1,1,300000", "plain,1,1,1,1,1,1,0", "limit=shared-memory; asked=300000; allowed=232448"},
    {"plain,16,1,1,1,1,1,0,16", "plain,16,1,1,1,1,1,0,8", "limit=cluster; asked=16; allowed=8"},
    {"plain,6,1,1,1,1,1,0,4", "plain,8,1,1,1,1,1,0,4", "limit=cluster; asked=6; allowed=4"},
    {"plain,265,1,1,1024,1,1,0,0,1", "plain,264,1,1,1024,1,1,0,0,1",
     "limit=cooperative; asked=265; allowed=264"},
};

START_TEST(each_limit_is_named)
{
    const char *shape = limits[_i].too_much;
    job_check(&(struct job_case){
        TEXT("SHAPE=%s launches shape", shape), JOB_FAILED,
        TEXT("kind=invalid-launch; severity=error; kernel.name=%.*s; @cuLaunchKernelEx; %s",
             (int)strcspn(shape, ","), shape, limits[_i].claims)});
    job_check(&(struct job_case){TEXT("SHAPE=%s launches shape", limits[_i].most), SILENT});
}
END_TEST

#define FOREIGN "CUFENCE_SIM_ARCH=70 IMAGE=$ROOT/tests/images/data/plain.fatbin launches foreign_image"

static const struct job_case cases[] = {
    {"launches probe_block_size", SILENT},
    {"launches probe_shared_memory", SILENT},
    {"launches ignore_the_error", 0, "kind=invalid-launch; severity=warning; limit=empty"},
    {FOREIGN, JOB_FAILED,
     "kind=no-kernel-image; kernel.built_for~sm_80; next~-gencode arch=compute_70,code=sm_70; @cuModuleLoad"},
    {FOREIGN " probe", SILENT},
    {"CUFENCE_SIM_DRIVER_VERSION=12000 SHAPE=bounded,1,1,1,129,1,1 launches shape", JOB_FAILED,
     "kernel.name=bounded; allowed=128"},
};

START_TEST(only_refusals_that_stand_are_errors)
{
    job_check(&cases[_i]);
}
END_TEST

/* A library is known by its file's name. */
START_TEST(a_closed_library_that_goes_on_looking_was_only_probing)
{
    process_run("cp $BUILD/tests/jobs/programs/launches libnccl.so.2");
    struct job job = job_run(TEXT("CUFENCE_SIM_ARCH=70 IMAGE=$ROOT/tests/images/data/plain.fatbin "
                                  "./libnccl.so.2 many_foreign_images %s",
                                  _i ? "one" : ""));
    job_assert_ending(&job, JOB_FAILED, (size_t)_i);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_limit_is_named, 0, COUNT(limits));
    tcase_add_loop_test(tests, a_closed_library_that_goes_on_looking_was_only_probing, 0, 2);
    tcase_add_loop_test(tests, only_refusals_that_stand_are_errors, 0, COUNT(cases));
}
