/* Python stacks, as cufence reads them, against those that each interpreter reports itself. */
#include <stdio.h>

#include "tests/process/shell.h"

/* A name on PATH may be a version manager's stub, so each is asked for the real program. */
static const char *find_python(int minor)
{
    const char *found =
        process_run("for python in ~/.pyenv/versions/3.%d.*/bin/python3 $ROOT/.deps/python-*/bin/python3.%d "
                    "python3.%d; do "
                    "$python -c 'import ctypes, sys; sys.stdout.write(sys.executable)' && break; done",
                    minor, minor, minor)
            .out;
    return *found ? found : NULL;
}

static void check_stack(json_t *frames, json_t *expected)
{
    size_t depth;
    json_t *frame;
    ck_assert_ptr_nonnull(expected);
    ck_assert_uint_eq(json_array_size(frames), json_array_size(expected));
    json_array_foreach (frames, depth, frame) {
        json_t *right = json_array_get(expected, depth);
        ck_assert_str_eq(json_text_at(frame, "file"), json_text_at(right, "0"));
        ck_assert_str_eq(json_text_at(frame, "function"), json_text_at(right, "1"));
        ck_assert_int_eq(json_number_at(frame, "line"), json_number_at(right, "2"));
    }
}

START_TEST(every_frame_has_the_right_file_function_and_line)
{
    char text[64];
    const char *python = find_python(_i);
    snprintf(text, sizeof text, "CPython 3.%d %s", _i,
             python ? "is not built with the sanitizer" : "was not found");
    if (!python || SANITIZED) {
        suite_skip(text);
        return;
    }
    struct outcome job = process_run(SIMULATED "CUFENCE_LEAKS=on " PRELOADED
                                               "'%s' $ROOT/tests/process/jobs/stacks.py " JOBS "libengine.so",
                                     python);
    ck_assert_status(job, 0);
    json_t *expected = process_json(job), *finding;
    size_t index, borrowed = 0;
    json_t *findings = json_at(shell_report("cufence-logs"), "findings");
    json_array_foreach (findings, index, finding) {
        snprintf(text, sizeof text, "%lld", json_number_at(finding, "buffer.size"));
        check_stack(json_at(finding, "allocated.python"), json_object_get(expected, text));
        borrowed += json_at(finding, "allocated.remark") &&
                    strstr(json_text_at(finding, "allocated.remark"), "backward pass");
        json_object_del(expected, text);
    }
    ck_assert_msg(!json_object_size(expected), "taken for other lines: %.2000s", json_dumps(expected, 0));
    ck_assert_uint_gt(index, 100);
    ck_assert_uint_eq(borrowed, 2);
}
END_TEST

/* One of the two overruns is suppressed, and the other keeps its lines. */
static const struct {
    const char *suppression, *function;
    int size, allocated, launched;
} overruns[] = {
    {"out-of-bounds many_stacks.py:21\n", "<module>", 1000, 13, 22},
    {"out-of-bounds many_stacks.py:13\n", "test_with_bugs", 2000, 21, 23},
};

START_TEST(lines_and_suppressions_outlast_a_long_test_suite)
{
    if (SANITIZED) {
        suite_skip("Python is not built with the sanitizer");
        return;
    }
    process_write("known", overruns[_i].suppression, strlen(overruns[_i].suppression));
    struct outcome job =
        process_run(SIMULATED "cufence run --suppress known -- python3 "
                              "$ROOT/tests/process/jobs/many_stacks.py " JOBS "libengine.so 2000");
    ck_assert_status(job, 66);
    ck_assert_lacks(job.err, "no room");
    json_t *report = shell_report("cufence-logs"), *finding = json_at(report, "findings.0");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_int_eq(json_number_at(report, "coverage.launches"), 2000 * 400 + 2);
    ck_assert_int_eq(json_number_at(report, "coverage.unchecked"), 1); /* the padded buffer */
    ck_assert_int_eq(json_number_at(finding, "buffer.size"), overruns[_i].size);
    ck_assert_int_eq(json_number_at(finding, "allocated.python.0.line"), overruns[_i].allocated);
    ck_assert_str_eq(json_text_at(finding, "allocated.python.0.function"), overruns[_i].function);
    ck_assert_int_eq(json_number_at(finding, "python.0.line"), overruns[_i].launched);
    ck_assert_uint_eq(json_array_size(json_at(finding, "python")), 1 + 46 + 1);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, lines_and_suppressions_outlast_a_long_test_suite, 0, COUNT(overruns));
    tcase_add_loop_test(tests, every_frame_has_the_right_file_function_and_line, 7, 16);
}
