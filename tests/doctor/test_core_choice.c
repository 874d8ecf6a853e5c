/* core=auto in cufence run, on made-up machines. */
#include <stdbool.h>

#include "tests/doctor/machine.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define NO_RECORD "MACHINE=dumps CUFENCE_SIM_FAULT_RECORD=refused"
#define SHOW_CHOICE " cufence run -- bash -c 'echo ${CUFENCE_CORE-unset}'"

/* The simulator is preloaded for its ioctl. */
static void expect(const char *settings, const char *choice, size_t contexts)
{
    struct outcome outcome = process_run(": > contexts; " MACHINE ":libcuda.so.1 %s" SHOW_CHOICE, settings);
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.out, choice);
    if (strcmp(choice, "on\n") == 0 && !strstr(settings, "CUFENCE_CORE")) {
        ck_assert_contains(outcome.err, "abort the job; --core off");
        ck_assert_str_eq(strchr(outcome.err, '\n'), "\n");
    } else {
        ck_assert_str_eq(outcome.err, "");
    }
    ck_assert_uint_eq(strlen(process_run("cat contexts").out), contexts);
}

static bool is_cached(void)
{
    return process_run("test -e cache").status == 0;
}

static const struct {
    const char *settings, *choice;
    size_t contexts;
    bool cached;
} machines[] = {
    {"MACHINE=dumps", "unset\n", 1, true},
    {NO_RECORD, "on\n", 2, true},
    {"MACHINE=dumps CUFENCE_SIM_FAULT_RECORD=off", "on\n", 2, true},
    {"MACHINE=dumps CUFENCE_EVIDENCE=marks", "on\n", 1, true},
    {"CUFENCE_SIM_FAULT_RECORD=off", "unset\n", 1, true}, /* dumps cannot be armed */
    {NO_RECORD " MACHINE=log", "unset\n", 0, false},
    {NO_RECORD " MACHINE=mps", "unset\n", 0, false},
    {NO_RECORD " CUDA_INJECTION64_PATH=tool.so", "unset\n", 0, false},
    {NO_RECORD " NSYS_PROFILING_SESSION_ID=1001", "unset\n", 0, false},
    {NO_RECORD " CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1", "unset\n", 0, false},
    {NO_RECORD " CUDA_VISIBLE_DEVICES=", "unset\n", 0, false},
    {NO_RECORD " CUFENCE_CORE=off", "off\n", 0, false},
    {"CUFENCE_CORE=on", "on\n", 0, false},
};

START_TEST(machine_decides_and_is_asked_once)
{
    expect(machines[_i].settings, machines[_i].choice, machines[_i].contexts);
    ck_assert_int_eq(is_cached(), machines[_i].cached);
    expect(machines[_i].settings, machines[_i].choice, 0);
}

START_TEST(no_driver_writes_nothing)
{
    struct outcome outcome = process_run(MACHINE_WITHOUT_DRIVER SHOW_CHOICE);
    ck_assert_str_eq(outcome.out, "unset\n");
    ck_assert_str_eq(outcome.err, "");
    ck_assert(!is_cached());
}

START_TEST(failed_probe_is_not_remembered)
{
    expect(NO_RECORD " MACHINE=first-broken", "unset\n", 1);
    expect(NO_RECORD, "on\n", 2);
}

START_TEST(mps_overrules_the_cache)
{
    expect(NO_RECORD, "on\n", 2);
    process_run("touch mps/control");
    expect(NO_RECORD, "unset\n", 0);
}

START_TEST(cache_ends_with_the_driver_or_the_boot)
{
    expect(NO_RECORD, "on\n", 2);
    expect("MACHINE=dumps CUFENCE_SIM_DRIVER_VERSION=12080", "unset\n", 1);
    process_run("sed -i \"s/$(cat /proc/sys/kernel/random/boot_id)/earlier/\" cache/cufence/*");
    expect(NO_RECORD " CUFENCE_SIM_DRIVER_VERSION=12080", "on\n", 2);
}

START_TEST(bad_cache_only_costs_a_probe)
{
    expect(NO_RECORD, "on\n", 2);
    process_run("truncate -s 20 cache/cufence/*");
    expect(NO_RECORD, "on\n", 2);
    expect(NO_RECORD, "on\n", 0);
    process_run("rm -r cache; touch cache");
    expect(NO_RECORD, "on\n", 2);
}

START_TEST(help_fits_110_columns)
{
    ck_assert_str_eq(process_run("{ cufence run --help; cufence doctor --help; } | awk 'length > 110'").out,
                     "");
    ck_assert_contains(process_run("cufence run --help | tr -s ' \n' ' '").out, "or leave it alone --guard");
}

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, machine_decides_and_is_asked_once, 0, sizeof machines / sizeof *machines);
    tcase_add_test(tests, no_driver_writes_nothing);
    tcase_add_test(tests, failed_probe_is_not_remembered);
    tcase_add_test(tests, mps_overrules_the_cache);
    tcase_add_test(tests, cache_ends_with_the_driver_or_the_boot);
    tcase_add_test(tests, bad_cache_only_costs_a_probe);
    tcase_add_test(tests, help_fits_110_columns);
}
