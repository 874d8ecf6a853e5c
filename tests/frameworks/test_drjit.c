/* The real wheels of Dr.Jit and Mitsuba, on the simulated driver. */
#include <stdio.h>

#include "tests/frameworks/python.h"

#define PYTHON "$ROOT/.deps/venv/bin/python -B "
#define ARRAYS "$ROOT/tests/frameworks/drjit_arrays.py"
#define ARRAYS_NOTE "Each of Dr.Jit's arrays was a buffer of its own."

static bool can_run(void)
{
    if (!python_can_run())
        return false;
    bool installed = process_run(PYTHON "-c 'import drjit'").status == 0;
    if (!installed)
        suite_skip("Dr.Jit is not in .deps; tools/scripts/setup.sh lint installs it");
    return installed;
}

static struct outcome run_arrays(const char *front, const char *scenario)
{
    return process_run("HOME=$PWD LD_LIBRARY_PATH=$BUILD/sim CUFENCE_SIM_MEMORY=8G %s sh -c "
                       "'LD_PRELOAD=$LD_PRELOAD:libcuda.so.1 exec " PYTHON ARRAYS " %s'",
                       front, scenario);
}

static const struct {
    const char *scenario, *options, *kind;
    long long size;
    const char *allocated;
    bool is_block;
} bugs[] = {
    {"inside_rounding", "", "out-of-bounds", 2400000, "return empty(600_000)", false},
    {"restarted", "", "out-of-bounds", 2400000, "return empty(600_000)", false},
    {"after_free", "", "use-after-free", 4000, "table = empty(1000)", false},
    {"past_block", "--pools keep", "out-of-bounds", 4194304, "earlier = empty(1_000_000)", true},
};

START_TEST(an_array_has_its_own_size_and_line_or_the_finding_says_that_it_has_not)
{
    char front[64];
    if (!can_run())
        return;
    snprintf(front, sizeof front, "cufence run %s --", bugs[_i].options);
    struct outcome job = run_arrays(front, bugs[_i].scenario);
    json_t *finding = json_at(python_report(), "findings.0");
    ck_assert_msg(finding, "%.3000s", job.err);
    ck_assert_str_eq(json_text_at(finding, "kind"), bugs[_i].kind);
    ck_assert_int_eq(json_number_at(finding, "buffer.size"), bugs[_i].size);
    ck_assert_str_eq(json_text_at(finding, "allocated.python.1.source"), bugs[_i].allocated);
    ck_assert_int_eq(strstr(job.err, "its size is rounded up") != NULL, bugs[_i].is_block);
}
END_TEST

START_TEST(copies_masks_threads_and_the_pools_books_are_as_natively)
{
    if (!can_run())
        return;
    struct outcome native = run_arrays("", "correct"),
                   job = run_arrays(_i ? "cufence run --mode strict --" : "cufence run --leaks on --",
                                    "correct");
    ck_assert_msg(native.status == 0, "%.3000s", native.err);
    ck_assert_msg(job.status == 0, "%.3000s", job.err);
    ck_assert_contains(native.out, "\nTrue\n");
    ck_assert_str_eq(job.out, native.out);
    ck_assert_uint_eq(json_array_size(json_at(python_report(), "findings")), 0);
    ck_assert_contains(process_run("cufence report --json cufence-logs").out, ARRAYS_NOTE);
}
END_TEST

/* With its pool kept, the stack of an allocation is as in version 0.1.0. */
START_TEST(a_native_suppression_covers_a_new_block_and_a_reused_one)
{
    static const char job[] =
        "HOME=$PWD LD_LIBRARY_PATH=$BUILD/sim "
        "DRJIT_CORE=$(echo $ROOT/.deps/venv/lib/*/site-packages/drjit/libdrjit-core.so) "
        "cufence run %s -- $BUILD/tests/jobs/programs/drjit_core overruns%s";
    if (!can_run())
        return;
    struct outcome line =
        process_run(job, _i ? "--pools keep" : "", " 2>&1 | grep -o 'out-of-bounds native:.*' >known");
    ck_assert_int_eq(line.status, 0);
    struct outcome again = process_run(job, "--suppress known", "");
    ck_assert_msg(again.status == 0, "%.3000s", again.err);
}
END_TEST

static const char *const other_builds[] = {
    "strip",
    "objcopy --add-symbol _Z11jitc_malloc10JitBackendmb.part.0=.text:0",
    "LC_ALL=C sed -i 's/\\x55\\x48\\x89\\xe5\\x41\\x57/\\x55\\x48\\x8b\\xec\\x41\\x57/g'",
};

/* The last has the same prologues in another encoding. */
START_TEST(a_build_that_is_not_recognised_is_left_alone)
{
    if (!can_run())
        return;
    ck_assert_int_eq(
        process_run("cp -r $ROOT/.deps/venv/lib/*/site-packages/drjit . && %s drjit/libdrjit-core.so",
                    other_builds[_i])
            .status,
        0);
    struct outcome job = run_arrays("PYTHONPATH=$PWD cufence run --", "inside_rounding");
    ck_assert_msg(job.status == 0, "%.3000s", job.err);
    ck_assert_contains(job.err, "Dr.Jit kept its own pool because cufence knows only");
}
END_TEST

START_TEST(it_selects_a_device_and_allocates)
{
    if (!can_run())
        return;
    struct outcome job =
        process_run("HOME=$PWD LD_LIBRARY_PATH=$BUILD/sim CUFENCE_SIM_DEVICES=8 cufence run -- " PYTHON
                    "$ROOT/tests/frameworks/drjit_devices.py");
    ck_assert_int_eq(job.status, 0);
    ck_assert_str_eq(job.out, "4 5.0\n");
    json_t *report = python_report();
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), 0);
    ck_assert_int_eq(json_number_at(report, "coverage.guarded"), 2);
}
END_TEST

static struct outcome run_old_mitsuba(const char *variables, int device)
{
    return process_run(
        "HOME=$PWD PYTHONPATH=$(echo $ROOT/.deps/mitsuba/*) LD_LIBRARY_PATH=$BUILD/sim CUFENCE_SIM_DEVICES=8 "
        "CUFENCE_SIM_PEERS=none %s cufence run -- $ROOT/.deps/venv/bin/python -B "
        "$ROOT/examples/mitsuba/second_gpu.py %d",
        variables, device);
}

START_TEST(the_real_mitsuba_on_the_wrong_device_gets_a_step_that_works)
{
    if (!python_can_run())
        return;
    if (process_run("test -d $ROOT/.deps/mitsuba").status != 0) {
        suite_skip(
            "Mitsuba 3.2.1 is not in .deps; tools/scripts/setup.sh lint installs it for Python up to 3.11");
        return;
    }
    struct outcome job = run_old_mitsuba(_i ? "CUDA_VISIBLE_DEVICES=7,4" : "", _i ? 1 : 4);
    ck_assert_contains(job.err,
                       "SUMMARY: cufence: wrong device (write), cuMemsetD8Async, second_gpu.py:10\n");
    ck_assert_contains(job.err, "jit_registry_set_attr, in libdrjit-core.so, made GPU 0 current");
    ck_assert_contains(job.err, "Next: run with CUDA_VISIBLE_DEVICES=4, ");
    ck_assert_contains(process_run("cufence report --json cufence-logs").out, "because cufence knows only");
    struct outcome advised = run_old_mitsuba("CUDA_VISIBLE_DEVICES=4", 0);
    ck_assert_str_eq(advised.out, "loaded a PerspectiveCamera\n");
    ck_assert_int_eq(advised.status, 0);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, an_array_has_its_own_size_and_line_or_the_finding_says_that_it_has_not, 0,
                        COUNT(bugs));
    tcase_add_loop_test(tests, copies_masks_threads_and_the_pools_books_are_as_natively, 0, 2);
    tcase_add_loop_test(tests, a_build_that_is_not_recognised_is_left_alone, 0, COUNT(other_builds));
    tcase_add_loop_test(tests, a_native_suppression_covers_a_new_block_and_a_reused_one, 0, 2);
    tcase_add_test(tests, it_selects_a_device_and_allocates);
    tcase_add_loop_test(tests, the_real_mitsuba_on_the_wrong_device_gets_a_step_that_works, 0, 2);
}
