/* A stream is held up while another launches more than the journal's rings hold. */
#include "tests/process/shell.h"

#define OVERTAKEN JOBS "overtaken "
#define START SIMULATED AWAIT
#define REPORTED(text) \
    "reported() { cufence report cufence-logs 2>&1 | grep -q '" text "'; }; await reported; "

static json_t *only_finding(void)
{
    json_t *report = shell_report("cufence-logs");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    return json_at(report, "findings.0");
}

static const struct {
    const char *options, *steps;
} overruns[] = {
    {"", "overrun many_launches queue_another keep_busy"},
    {"", "overrun many_bytes keep_busy"},
    {"", "overrun backlog many_launches"},
    {"--evidence record", "overrun many_launches keep_busy"},
    {"--evidence record", "overrun backlog"},
};

START_TEST(the_launch_that_faulted_is_named)
{
    process_run(SIMULATED "cufence run %s -- " OVERTAKEN "%s release synchronize", overruns[_i].options,
                overruns[_i].steps);
    json_t *finding = only_finding();
    ck_assert_str_eq(json_text_at(finding, "kernel.name"), "fill_words");
    ck_assert_str_eq(json_text_at(finding, "certainty"), "observed");
    ck_assert_int_eq(json_number_at(finding, "buffer.argument"), 0);
}
END_TEST

static const char *const options[] = {"", "--evidence record"};

START_TEST(no_kernel_is_named_in_place_of_one_that_is_lost)
{
    struct outcome job =
        process_run(SIMULATED "cufence run %s -- " OVERTAKEN
                              "backlog overrun many_launches queue_another release synchronize",
                    options[_i]);
    ck_assert_contains(job.err, "no room for all unfinished launches");
    ck_assert_ptr_null(json_at(only_finding(), "kernel.name"));
    ck_assert_str_eq(json_text_at(only_finding(), "certainty"), "suspected");
}
END_TEST

START_TEST(damage_is_traced_further_back_than_the_journal_reaches)
{
    process_run(SIMULATED "cufence run -- " OVERTAKEN "overrun_silently some_launches release synchronize");
    ck_assert_str_eq(json_text_at(only_finding(), "kernel.name"), "fill_words");
}
END_TEST

static const char *const floods[] = {"many_launches", "many_bytes"};

START_TEST(damage_is_not_put_down_to_the_only_launch_still_on_record)
{
    struct outcome job = process_run(SIMULATED "cufence run -- " OVERTAKEN
                                               "overrun_silently %s use_buffer release synchronize",
                                     floods[_i]);
    ck_assert_contains(job.err, "Not every launch since");
    ck_assert_ptr_null(json_at(only_finding(), "kernel.name"));
}
END_TEST

/* Without a limit the hang is found only after the kill. */
static const struct {
    const char *variables, *sign, *certainty;
} watches[] = {
    {"CUFENCE_HANG=0.3", "^cufence: hang in", "observed"},
    {"", "SUMMARY: cufence: hang", "suspected"},
};

START_TEST(the_launch_that_hangs_is_named)
{
    process_run(START "%s " PRELOADED OVERTAKEN "many_launches queue_another wait_for_kill >out & "
                      "await grep -qs waiting out; " REPORTED("%s") "kill -9 $!; wait",
                watches[_i].variables, watches[_i].sign);
    ck_assert_str_eq(json_text_at(only_finding(), "kernel.name"), "spin_until");
    ck_assert_str_eq(json_text_at(only_finding(), "certainty"), watches[_i].certainty);
}
END_TEST

START_TEST(a_hang_in_a_launch_that_is_lost_names_no_other)
{
    process_run(START "%s " PRELOADED OVERTAKEN
                      "backlog hold_again many_launches queue_another release wait_for_kill >out & "
                      "await grep -qs waiting out; " REPORTED("had no room") "sleep 0.6; kill -9 $!; wait",
                watches[_i].variables);
    struct outcome report = process_run("cufence report cufence-logs");
    ck_assert_contains(report.out, "had no room");
    ck_assert_lacks(report.out, "sleep_for");
    ck_assert_int_eq(shell_occurrences(report.out, "cufence: suspected hang"), *watches[_i].variables != 0);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_launch_that_faulted_is_named, 0, COUNT(overruns));
    tcase_add_loop_test(tests, no_kernel_is_named_in_place_of_one_that_is_lost, 0, COUNT(options));
    tcase_add_test(tests, damage_is_traced_further_back_than_the_journal_reaches);
    tcase_add_loop_test(tests, damage_is_not_put_down_to_the_only_launch_still_on_record, 0, COUNT(floods));
    tcase_add_loop_test(tests, the_launch_that_hangs_is_named, 0, COUNT(watches));
    tcase_add_loop_test(tests, a_hang_in_a_launch_that_is_lost_names_no_other, 0, COUNT(watches));
}
