/* How a job ends under plain LD_PRELOAD, also when cufence itself is in trouble. */
#include <signal.h>

#include "tests/process/shell.h"

#define ENDINGS PRELOADED JOBS "endings "
#define WITHOUT_COMMAND \
    "mkdir lib; cp " LIBRARY " lib; PATH=/nowhere LD_PRELOAD=$PWD/lib/libcufence.so " JOBS "endings "

static const struct {
    const char *variables, *steps;
    int status, reports;
} statuses[] = {
    {"", "", 0, 0},
    {"", "fail", 3, 0},
    {"", "abort", 128 + SIGABRT, 0},
    {"", "overrun_silently", 66, 1},
    {"", "overrun_silently fail", 3, 1},
    {"", "fault", 66, 1},
    {"", "fault_unseen", 66, 1},
    {"CUFENCE_EXITCODE=9", "overrun_silently", 9, 1},
    {"CUFENCE_EXITCODE=0", "overrun_silently", 0, 1},
    {"", "ignore_children overrun_silently", 66, 1},
    {"", "break_standard_error overrun_silently", 66, 0},
    {"", "forbid_files", 0, 0},
};

START_TEST(the_status_is_the_jobs_unless_that_hides_a_finding)
{
    struct outcome job =
        process_run(SIMULATED "ulimit -c 0; %s " ENDINGS "%s", statuses[_i].variables, statuses[_i].steps);
    ck_assert_status(job, statuses[_i].status);
    ck_assert_int_eq(shell_occurrences(job.err, "SUMMARY: cufence"), statuses[_i].reports);
    ck_assert_str_eq(job.out, "");
}
END_TEST

START_TEST(later_handlers_and_buffered_output_survive_the_exit_code)
{
    struct outcome job = process_run(SIMULATED ENDINGS "print overrun_silently");
    ck_assert_status(job, 66);
    ck_assert_str_eq(job.out, "buffered, last handler\n");
}
END_TEST

START_TEST(a_suppressed_finding_spares_a_job_that_ignores_its_children)
{
    process_run(SIMULATED ENDINGS "refuse_launch");
    const char *line = json_text_at(shell_report("cufence-logs"), "findings.0.suppress");
    process_write("known", line, strlen(line));
    struct outcome job =
        process_run(SIMULATED "CUFENCE_SUPPRESS=known " ENDINGS "ignore_children refuse_launch");
    ck_assert_status(job, 0);
    ck_assert_str_eq(job.err, "");
}
END_TEST

START_TEST(the_report_comes_before_the_job_has_its_error)
{
    struct outcome job = process_run(SIMULATED "ulimit -c 0; " ENDINGS "fault abort");
    ck_assert_status(job, 128 + SIGABRT);
    ck_assert_contains(strstr(job.err, "SUMMARY: cufence: out-of-bounds write, fill_words"),
                       "the job got error 700");
}
END_TEST

START_TEST(a_refused_launch_is_reported_at_an_abort_before_the_jobs_handler)
{
    struct outcome job = process_run(SIMULATED ENDINGS "handle_abort refuse_launch abort");
    ck_assert_status(job, SIGABRT);
    ck_assert_contains(strstr(job.err, "SUMMARY: cufence: invalid launch"), "the job's own handler");
}
END_TEST

/* A report names the job's CUDA libraries, which is the first time that their paths are written down. */
START_TEST(an_abort_inside_malloc_is_reported_and_ends_the_job)
{
    if (SANITIZED) { /* the sanitizer has its own malloc */
        puts("SKIPPED: an abort inside malloc needs the C library's own");
        return;
    }
    struct outcome job =
        process_run(SIMULATED "ulimit -c 0; cp " JOBS "liblookups.so libcudart.so.13; "
                              "timeout -s KILL 60 env LD_PRELOAD=" LIBRARY ":./libcudart.so.13 " JOBS
                              "endings refuse_launch abort_in_free");
    ck_assert_status(job, 128 + SIGABRT);
    ck_assert_contains(job.err, "double free");
    ck_assert_contains(job.err, "SUMMARY: cufence: invalid launch");
}
END_TEST

START_TEST(a_report_that_is_stuck_does_not_keep_the_job_from_its_abort)
{
    struct outcome job = process_run(SIMULATED "timeout -s KILL 60 env " ENDINGS
                                               "handle_abort refuse_launch block_loader abort");
    ck_assert_status(job, SIGABRT);
    ck_assert_contains(job.err, "the job's own handler");
}
END_TEST

static const struct {
    const char *start, *cause;
} troubles[] = {
    {"LD_PRELOAD=" LIBRARY ":" JOBS "libfull_disk.so", "No space left on device"},
    {"ulimit -f 1000; " PRELOADED, "File too large"},
    {"touch file; CUFENCE_DIR=file/logs " PRELOADED, "Not a directory"},
    {"CUFENCE_DIR=/proc/self " PRELOADED, "cannot write a journal in /proc/self"},
};

START_TEST(no_room_for_a_journal_costs_one_warning)
{
    struct outcome job = process_run(SIMULATED "%s " EXAMPLES "write_past_end correct", troubles[_i].start);
    ck_assert_status(job, 0);
    ck_assert_contains(job.err, troubles[_i].cause);
    ck_assert_int_eq(shell_occurrences(job.err, "\n"), 1);
    ck_assert_str_eq(process_run("ls -A cufence-logs").out, "");
}
END_TEST

START_TEST(a_finding_is_printed_without_a_journal_on_disk)
{
    struct outcome job = process_run(SIMULATED "%s " EXAMPLES "write_in_slack", troubles[_i].start);
    ck_assert_status(job, 66);
    ck_assert_int_eq(shell_occurrences(job.err, "cannot write a journal"), 1);
    ck_assert_contains(job.err, "kernel fill_words");
}
END_TEST

START_TEST(a_warning_that_cannot_be_written_does_no_harm)
{
    ck_assert_int_eq(process_run(SIMULATED "truncate -s 2M full; ulimit -f 1000; " ENDINGS "2>>full").status,
                     0);
    struct outcome closed =
        process_run(SIMULATED "CUFENCE_DIR=/proc/self " ENDINGS "overrun_silently <&- >&- 2>&-");
    ck_assert_status(closed, 66);
}
END_TEST

START_TEST(without_the_command_the_report_is_short)
{
    struct outcome job = process_run(SIMULATED WITHOUT_COMMAND "fault");
    ck_assert_status(job, 66);
    ck_assert_contains(job.err, "cufence: GPU fault: CUDA_ERROR_ILLEGAL_ADDRESS");
    ck_assert_contains(job.err, "kernel fill_words");
    ck_assert_contains(job.err, "at offset 4096 of a buffer of 4096 bytes");
    ck_assert_contains(job.err, "for the full report: cufence report /");
    ck_assert_str_eq(json_text_at(shell_report("cufence-logs"), "findings.0.kind"), "out-of-bounds");
}
END_TEST

START_TEST(wrong_variables_are_named_and_ignored)
{
    struct outcome job = process_run(SIMULATED "CUFENCE_MODE=strcit CUFENCE_ALING=16 " ENDINGS);
    ck_assert_status(job, 0);
    ck_assert_contains(job.err, "did you mean strict? (ignored)");
    ck_assert_contains(job.err, "CUFENCE_ALING; did you mean CUFENCE_ALIGN? (ignored)");
    ck_assert_int_eq(shell_occurrences(job.err, "\n"), 2);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_status_is_the_jobs_unless_that_hides_a_finding, 0, COUNT(statuses));
    tcase_add_test(tests, later_handlers_and_buffered_output_survive_the_exit_code);
    tcase_add_test(tests, a_suppressed_finding_spares_a_job_that_ignores_its_children);
    tcase_add_test(tests, the_report_comes_before_the_job_has_its_error);
    tcase_add_test(tests, a_refused_launch_is_reported_at_an_abort_before_the_jobs_handler);
    tcase_add_test(tests, an_abort_inside_malloc_is_reported_and_ends_the_job);
    tcase_add_test(tests, a_report_that_is_stuck_does_not_keep_the_job_from_its_abort);
    tcase_add_loop_test(tests, no_room_for_a_journal_costs_one_warning, 0, COUNT(troubles));
    tcase_add_loop_test(tests, a_finding_is_printed_without_a_journal_on_disk, 0, COUNT(troubles));
    tcase_add_test(tests, a_warning_that_cannot_be_written_does_no_harm);
    tcase_add_test(tests, without_the_command_the_report_is_short);
    tcase_add_test(tests, wrong_variables_are_named_and_ignored);
}
