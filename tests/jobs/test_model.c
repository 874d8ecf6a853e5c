/* Random correct jobs keep their results and get no finding, whatever the options and whatever fails under
 * cufence. CUFENCE_TEST_SEEDS=N tries N seeds for each setting. */
#include <stdlib.h>

#include "tests/jobs/job.h"

#define STEPS "1500"
#define ALONE STEPS " 1"
#define THREADS "500 4"

static const struct {
    const char *settings, *arguments;
    const char *served; /* the count in the coverage that shows that the setting was at work */
} models[] = {
    {"CUFENCE_MODE=record", ALONE, "unchecked"},
    {"CUFENCE_MODE=record", THREADS, "unchecked"},
    {"CUFENCE_LEAKS=on", ALONE, "guarded"},
    {"CUFENCE_LEAKS=on", THREADS, "guarded"},
    {"CUFENCE_SIM_DELAY_US=3000", ALONE, "guarded"},
    {"CUFENCE_SIM_DELAY_US=0", THREADS, "guarded"},
    {"CUFENCE_MODE=strict", ALONE, "guarded"},
    {"CUFENCE_MODE=strict CUFENCE_BUDGET=16M", THREADS, "redzoned"},
    {"CUFENCE_BUDGET=0", ALONE, "redzoned"},
    {"CUFENCE_BUDGET=0", THREADS, "redzoned"},
    {"CUFENCE_BUDGET=24M CUFENCE_ALIGN=4", ALONE, "redzoned"},
    {"CUFENCE_GUARD=before CUFENCE_BUDGET=64M", ALONE, "guarded"},
    {"CUFENCE_GUARD=none", ALONE, "redzoned"},
    {"CUFENCE_GUARD=none CUFENCE_MODE=strict", THREADS, "redzoned"},
    {"CUFENCE_EVIDENCE=none", ALONE, "guarded"},
    {"CUFENCE_SIM_MEMORY=256M", ALONE, "redzoned"},
    {"CUFENCE_SIM_MEMORY=256M CUFENCE_GUARD=none", ALONE, "redzoned"},
    {"CUFENCE_SIM_MEMORY=48M CUFENCE_BUDGET=50%", THREADS " may-run-out", "redzoned"},
    {"CUFENCE_SIM_FATBINS=off", ALONE, "guarded"},
    {"CUFENCE_SIM_FATBINS=off CUFENCE_BUDGET=16M CUFENCE_MODE=strict", THREADS, "redzoned"},
    {"CUFENCE_SIM_FAIL=cuMemCreate:20%:2,cuMemMap:10%:2,cuMemSetAccess:10%:2", ALONE, "guarded"},
    {"CUFENCE_SIM_FAIL=cuMemCreate:10%:999,cuMemMap:10%:1,cuMemSetAccess:10%:801", THREADS, "unchecked"},
    {"CUFENCE_SIM_FAIL=cuMemAddressReserve:1+:2", ALONE, "redzoned"},
    {"CUFENCE_SIM_FAIL=cuMemHostRegister:1+:2", ALONE, "guarded"},
    {"CUFENCE_SIM_FAIL=cuMemGetInfo:50%:999,cuStreamCreateWithPriority:50%:2 CUFENCE_BUDGET=16M", THREADS,
     "guarded"},
    {"CUFENCE_SIM_FAIL=cuStreamGetCtx:30%:999,cuStreamIsCapturing:1%:999", ALONE, "guarded"},
    {"CUFENCE_SIM_FATBINS=off CUFENCE_SIM_FAIL=cuMemcpyDtoHAsync:5%:2,cuMemcpyHtoDAsync:5%:2 "
     "CUFENCE_BUDGET=16M",
     ALONE, "redzoned"},
};

START_TEST(a_correct_job_is_unharmed)
{
    const char *wanted = getenv("CUFENCE_TEST_SEEDS");
    size_t seeds = wanted ? strtoul(wanted, NULL, 10) : 2;
    struct job *jobs = arena_alloc(&job_arena, seeds * sizeof *jobs);
    ck_assert_uint_gt(seeds, 0);
    for (size_t i = 0; i < seeds; i++) {
        size_t seed = i * COUNT(models) + (size_t)_i;
        jobs[i].checked = true;
        jobs[i].command = TEXT("CUFENCE_SIM_SEED=%zu %s model %zu %s", seed, models[_i].settings, seed,
                               models[_i].arguments);
    }
    job_run_all(jobs, seeds);
    for (size_t i = 0; i < seeds; i++) {
        job_assert_silent(&jobs[i]);
        ck_assert_int_gt(json_number_at(jobs[i].report, TEXT("coverage.%s", models[_i].served)), 0);
    }
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_correct_job_is_unharmed, 0, COUNT(models));
}
