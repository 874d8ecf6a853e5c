/* cufence doctor, on made-up machines. */
#include <stdbool.h>
#include <stdio.h>

#include "kernels/embedded.h"
#include "tests/doctor/machine.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

static json_t *doctor(const char *settings, int status)
{
    struct outcome outcome = process_run(MACHINE " %s cufence doctor --json", settings);
    ck_assert_msg(outcome.status == status, "status %d:\n%.3500s", outcome.status, outcome.out);
    ck_assert_str_eq(outcome.err, "");
    return process_json(outcome);
}

static void expect(json_t *root, const char *path, const char *state, const char *detail)
{
    json_t *check = json_at(root, path);
    ck_assert_contains(json_text_at(check, "detail"), detail);
    ck_assert_str_eq(json_text_at(check, "state"), state);
    ck_assert_int_eq(json_is_string(json_at(check, "remedy")),
                     strcmp(state, "note") == 0 || strcmp(state, "problem") == 0);
}

static bool lacks_kernels(void)
{
    if (!embedded_kernels_size)
        suite_skip("built without nvcc");
    return !embedded_kernels_size;
}

START_TEST(healthy_machine_passes_and_keeps_no_file)
{
    json_t *root = doctor("CUFENCE_MODE=record CUFENCE_EVIDENCE=none CUFENCE_DIR=mine", 0);
    ck_assert(json_is_true(json_at(root, "simulated")));
    ck_assert_str_eq(json_text_at(root, "driver.version"), "13.0");
    ck_assert_str_eq(json_text_at(root, "devices.0.arch"), "sm_90");
    expect(root, "setup.library", "ok", "libcufence.so");
    expect(root, "devices.0.checks.guard_pages", "ok", "");
    expect(root, "devices.0.checks.stream_ordered", "ok", "");
    expect(root, "devices.0.checks.kernel", embedded_kernels_size ? "ok" : "note", "");
    expect(root, "evidence.marks", "ok", "");
    expect(root, "evidence.fault_record", "ok", "");
    expect(root, "evidence.kernel_log", "note", "Operation not permitted");
    expect(root, "evidence.core_dump", "note", "refused to arm");
    ck_assert_str_eq(process_run("find . -mindepth 1 | sort").out, "./mps\n./tmp\n");
}

START_TEST(text_names_peers_and_says_simulated)
{
    struct outcome outcome =
        process_run(MACHINE " CUFENCE_SIM_DEVICES=4 CUFENCE_SIM_PEERS=0-2 cufence doctor");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_contains(outcome.out, "GPU 1: Simulated GPU, sm_90, 16.0 GiB, peers 0 2\n");
    ck_assert_contains(outcome.out, "GPU 3: Simulated GPU, sm_90, 16.0 GiB, no peers\n");
    ck_assert_contains(outcome.out, "These results are simulated");
}

START_TEST(no_driver_still_gets_a_checkup)
{
    struct outcome outcome = process_run(MACHINE_WITHOUT_DRIVER " cufence doctor --json");
    ck_assert_int_eq(outcome.status, 1);
    json_t *root = process_json(outcome);
    expect(root, "setup.library", "ok", "");
    expect(root, "setup.driver", "problem", "libcuda.so.1");
    expect(root, "evidence.fault_record", "skipped", "needs a working GPU");
    ck_assert(json_is_null(json_at(root, "driver.version")));
}

static const struct {
    const char *settings;
    int status;
    const char *check, *state, *detail, *remedy;
} troubles[] = {
    {"CUFENCE_SIM_FAULT_RECORD=off", 1, "evidence.address", "problem", "no source", "confirm"},
    {"CUFENCE_SIM_FAULT_RECORD=refused", 1, "evidence.fault_record", "note", "no address", "sandbox"},
    {"CUFENCE_SIM_FAULT_RECORD=off MACHINE=log", 0, "evidence.kernel_log", "ok", "faulting page", NULL},
    {"CUFENCE_SIM_FAULT_RECORD=off MACHINE=wrong-log", 1, "evidence.kernel_log", "note", "wrong address",
     "dmesg"},
    {"MACHINE=null-log", 0, "evidence.kernel_log", "note", "empty", "dmesg"},
    {"CUFENCE_SIM_ABSENT=cuStreamWriteValue32", 0, "evidence.marks", "note", "did not name", "BLOCKING"},
    {"CUFENCE_SIM_FATBINS=off", 0, "devices.0.checks.kernel", "note", "", "copies"},
    {"CUFENCE_SIM_ABSENT=cuMemAllocAsync", 0, "devices.0.checks.stream_ordered", "note", "cuMemAllocAsync",
     "uncached"},
    {"CUFENCE_SIM_ABSENT=cuMemCreate", 0, "devices.0.checks.guard_pages", "note", "cuMemCreate", "redzones"},
    {"CUDA_VISIBLE_DEVICES=", 1, "setup.driver", "problem", "NO_DEVICE", "CUDA_VISIBLE_DEVICES"},
    {"CUFENCE_SIM_FAIL=cuInit:1+:803", 1, "setup.driver", "problem", "cuInit failed", "Reboot"},
    {"CUFENCE_SIM_FAIL=cuInit:1+:34", 1, "setup.driver", "problem", "cuInit failed", "stub"},
    {"CUFENCE_SIM_FAIL=cuMemAlloc:1+:2", 1, "devices.0.checks.context", "problem", "cuMemAlloc failed",
     "nvidia-smi"},
    {"MACHINE=crash", 1, "devices.0.checks.context", "problem", "killed", "another GPU"},
    {"TMPDIR=absent", 1, "evidence.overrun", "problem", "cannot make a folder in absent", "TMPDIR"},
    {"MACHINE=mps", 0, "evidence.overrun", "skipped", "MPS", NULL},
};

START_TEST(trouble_comes_with_its_remedy)
{
    json_t *root = doctor(troubles[_i].settings, troubles[_i].status);
    expect(root, troubles[_i].check, troubles[_i].state, troubles[_i].detail);
    if (troubles[_i].remedy)
        ck_assert_contains(json_text_at(json_at(root, troubles[_i].check), "remedy"), troubles[_i].remedy);
}

START_TEST(broken_device_does_not_hide_the_others)
{
    json_t *root = doctor("MACHINE=first-broken CUFENCE_SIM_DEVICES=3", 1);
    ck_assert_int_eq(json_number_at(root, "problems"), 1);
    expect(root, "devices.0.checks.context", "problem", "ECC_UNCORRECTABLE");
    expect(root, "devices.2.checks.context", "ok", "");
    expect(root, "evidence.overrun", "ok", "GPU 1");
    expect(root, "evidence.fault_record", "ok", "");
}

START_TEST(gpu_that_computes_wrongly_is_a_problem)
{
    if (lacks_kernels())
        return;
    expect(doctor("MACHINE=idle", 1), "devices.0.checks.kernel", "problem", "after painting, byte 5 is 0");
}

/* The limit also applies to listing the devices, which comes first. A loaded machine gets a longer one. */
START_TEST(stuck_driver_meets_the_limit)
{
    static const char *const limits[] = {"1.5", "6", "24"};
    json_t *root = NULL;
    char detail[64];
    for (int i = 0; i < COUNT(limits) && !json_at(root, "devices.0.checks.context"); i++) {
        struct outcome outcome =
            process_run(MACHINE " MACHINE=stuck cufence doctor --json --timeout %s", limits[i]);
        ck_assert_int_eq(outcome.status, 1);
        root = process_json(outcome);
        snprintf(detail, sizeof detail, "no answer within %s s", limits[i]);
    }
    expect(root, "devices.0.checks.context", "problem", detail);
}

START_TEST(mps_pipe_prevents_every_fault)
{
    process_run("mkdir mps; touch mps/control contexts");
    expect(doctor("", 0), "evidence.core_dump", "skipped", "MPS");
    ck_assert_str_eq(process_run("cat contexts").out, "+");
}

START_TEST(missing_library_is_a_problem)
{
    struct outcome outcome =
        process_run("mkdir bin; cp $BUILD/bin/cufence bin; " MACHINE " bin/cufence doctor --json");
    ck_assert_int_eq(outcome.status, 1);
    expect(process_json(outcome), "setup.library", "problem", "not found");
}

START_TEST(usage_is_explained)
{
    ck_assert_contains(process_run("cufence doctor --help").out, "Xid");
    const char *wrong[] = {"file", "--timeout 0", "--timeout soon", "--jsn", "--probe nothing"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        struct outcome outcome = process_run(MACHINE " cufence doctor %s", wrong[i]);
        ck_assert_int_eq(outcome.status, 2);
        ck_assert_contains(outcome.err, "cufence: ");
    }
}

START_TEST(benchmark_checks_its_work_or_skips)
{
    struct outcome outcome = process_run(MACHINE_WITHOUT_DRIVER " $BUILD/tests/driver/bench_redzones");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_contains(outcome.out, "skipped");
    if (lacks_kernels())
        return;
    outcome = process_run(MACHINE " $BUILD/tests/driver/bench_redzones");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_contains(outcome.out, "simulated");
    outcome = process_run(MACHINE " MACHINE=idle $BUILD/tests/driver/bench_redzones");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_contains(outcome.err, "missed the planted byte");
}

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, healthy_machine_passes_and_keeps_no_file);
    tcase_add_test(tests, text_names_peers_and_says_simulated);
    tcase_add_test(tests, no_driver_still_gets_a_checkup);
    tcase_add_loop_test(tests, trouble_comes_with_its_remedy, 0, sizeof troubles / sizeof *troubles);
    tcase_add_test(tests, broken_device_does_not_hide_the_others);
    tcase_add_test(tests, gpu_that_computes_wrongly_is_a_problem);
    tcase_add_test(tests, stuck_driver_meets_the_limit);
    tcase_add_test(tests, mps_pipe_prevents_every_fault);
    tcase_add_test(tests, missing_library_is_a_problem);
    tcase_add_test(tests, usage_is_explained);
    tcase_add_test(tests, benchmark_checks_its_work_or_skips);
}
