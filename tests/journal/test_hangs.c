/* Jobs on the simulated driver that are stuck, slow or killed. Each test waits for what it needs, not for a
 * time. */
#include "tests/process/shell.h"

#define START SIMULATED AWAIT
#define ALARM "await grep -qs 'SUMMARY: cufence: hang' err; "
#define STALLED "stalled() { cufence report $1 2>&1 | grep -q 'SUMMARY: cufence: hang'; }; "

static const char *const evidence[] = {"", "CUFENCE_EVIDENCE=record,kernel-log", "CUFENCE_EVIDENCE=none"};

START_TEST(a_stuck_kernel_is_reported_once_and_stays_on_record)
{
    struct outcome job = process_run(START "CUFENCE_HANG=0.1 %s " PRELOADED EXAMPLES "spin 2>err & " ALARM
                                           "sleep 0.4; kill -9 $!; wait; cat err",
                                     evidence[_i]);
    ck_assert_int_eq(shell_occurrences(job.out, "SUMMARY: cufence: hang, spin_until, spin.c:16"), 1);
    json_t *report = shell_report("cufence-logs");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_str_eq(json_text_at(report, "findings.0.certainty"), "observed");
    ck_assert_int_ge(json_number_at(report, "findings.0.stalled_ms"), 50);
}
END_TEST

static const char *const recoveries[] = {"release synchronize", "release synchronize vanish", "release"};

START_TEST(a_slow_kernel_leaves_no_finding)
{
    struct outcome job =
        process_run(START "cufence run --hang 0.1 -- " JOBS "endings spin await_file %s 2>err & " ALARM
                          ": >go; wait $!; status=$?; cat err; exit $status",
                    recoveries[_i]);
    ck_assert_status(job, 0);
    ck_assert_contains(job.out, "that was no hang");
    ck_assert_uint_eq(shell_finding_count(shell_report("cufence-logs")), 0);
}
END_TEST

START_TEST(an_idle_job_is_no_hang)
{
    struct outcome job =
        process_run(START "CUFENCE_HANG=0.05 CUFENCE_SIM_DELAY_US=0 " PRELOADED JOBS
                          "endings await_file & await compgen -G 'cufence-logs/*' >/dev/null; sleep 0.4; "
                          "cufence report cufence-logs; : >go; wait $!");
    ck_assert_status(job, 0);
    ck_assert_contains(job.out, "no findings");
    ck_assert_str_eq(job.err, "");
}
END_TEST

START_TEST(a_running_job_gets_a_warning_and_a_killed_one_an_error)
{
    struct outcome running = process_run(START STALLED PRELOADED EXAMPLES
                                         "spin >out & await stalled cufence-logs; cufence report "
                                         "cufence-logs; status=$?; kill -9 $!; wait; exit $status");
    ck_assert_status(running, 0);
    ck_assert_contains(running.out, "warning: suspected hang in kernel spin_until");
    struct outcome killed = process_run("cufence report cufence-logs");
    ck_assert_status(killed, 1);
    ck_assert_contains(killed.out, "SUMMARY: cufence: hang, spin_until, spin.c:16");
    ck_assert_contains(json_text_at(shell_report("cufence-logs"), "findings.0.facts.0"),
                       "UTC; the process died of a signal or called _exit");
}
END_TEST

START_TEST(a_worker_that_is_killed_at_work_counts_only_if_the_job_fails)
{
    static const char script[] =
        AWAIT STALLED EXAMPLES "spin & await stalled cufence-logs; kill -9 $!; wait; exit $1";
    process_write("job", script, strlen(script));
    struct outcome job = process_run(SIMULATED "cufence run -- bash job %d", _i);
    ck_assert_status(job, _i);
    ck_assert_int_eq(shell_occurrences(job.err, "SUMMARY: cufence: hang, spin_until"), _i);
}
END_TEST

/* Ranks 0 and 1 wait in a collective. Rank 2 is in the kernel given, or in none. */
static struct outcome three_ranks(const char *kernel)
{
    return process_run(
        START STALLED
        "export WORLD_SIZE=3; start() { RANK=$1 " PRELOADED JOBS
        "stall $2 >out$1 & await grep -qs waiting out$1; }; "
        "start 2 %s; for rank in 0 1; do start $rank ncclDevKernel_AllReduce_Sum_f32_RING_LL; done; "
        "for rank in 0 1; do await stalled cufence-logs/*rank$rank; done; %s"
        "cufence report --json cufence-logs; status=$?; kill -9 $(jobs -p); wait; exit $status",
        kernel, *kernel ? "await stalled cufence-logs/*rank2; " : "");
}

START_TEST(the_rank_that_never_arrived_is_told_from_those_that_wait)
{
    struct outcome running = three_ranks("");
    ck_assert_status(running, 0);
    ck_assert_int_eq(json_number_at(process_json(running), "findings.0.process.rank"), 2);
    json_t *report = shell_report("cufence-logs");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_str_eq(json_text_at(report, "findings.0.severity"), "error");
    ck_assert_str_eq(json_text_at(report, "findings.0.role"), "never-arrived");
    ck_assert_int_eq(json_number_at(report, "findings.0.process.rank"), 2);
    ck_assert_contains(json_text_at(report, "findings.0.facts.1"), "do_nothing");
    ck_assert_contains(json_text_at(report, "findings.0.facts.0"), "; it died of a signal or called _exit");
    ck_assert_uint_eq(json_array_size(json_at(report, "victims")), 2);
    ck_assert_contains(process_run("cufence report cufence-logs/*rank[01]").out,
                       "No journal was read for 1 of the 3 ranks");
}
END_TEST

START_TEST(a_rank_stuck_in_its_own_kernel_is_the_cause)
{
    struct outcome running = three_ranks("attention");
    ck_assert_str_eq(json_text_at(process_json(running), "findings.0.kernel.name"), "attention");
    ck_assert_lacks(running.out, "never-arrived");
    json_t *report = shell_report("cufence-logs");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_str_eq(json_text_at(report, "findings.0.kernel.name"), "attention");
}
END_TEST

/* Rank 0 waits in a collective until rank 1 has failed, and is then killed, as a launcher would do. */
static const struct {
    const char *options, *sign, *steps, *summary;
} failures[] = {
    {"", "stalled cufence-logs", "fault fail", "SUMMARY: cufence: out-of-bounds write, fill_words"},
    {"--hang 0.1", "grep -qs 'SUMMARY: cufence: hang' err", "be_killed", "this rank never arrived"},
};

START_TEST(a_run_ends_by_naming_the_rank_that_failed_and_its_victim)
{
    static const char script[] =
        AWAIT STALLED "RANK=1 " JOBS "endings await_file $2 & failing=$!; await compgen -G 'cufence-logs/*'; "
                      "RANK=0 " JOBS "stall ncclDevKernel_AllReduce_Sum_f32_RING_LL 2>err & "
                      "eval await $1; : >go; wait $failing; kill -9 $!; wait; exit 1";
    process_write("job", script, strlen(script));
    struct outcome job = process_run(SIMULATED "WORLD_SIZE=2 cufence run %s -- bash job \"%s\" '%s'",
                                     failures[_i].options, failures[_i].sign, failures[_i].steps);
    ck_assert_contains(job.err, failures[_i].summary);
    json_t *report = shell_report("cufence-logs");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_int_eq(json_number_at(report, "findings.0.process.rank"), 1);
    ck_assert_uint_eq(json_array_size(json_at(report, "victims")), 1);
    ck_assert_int_eq(json_number_at(report, "victims.0.rank"), 0);
}
END_TEST

START_TEST(a_job_that_dies_in_a_stuck_kernel_has_its_signal_in_the_finding)
{
    struct outcome job = process_run(START STALLED "cufence run -- " EXAMPLES
                                                   "spin & await stalled cufence-logs; kill $!; wait $!");
    ck_assert_status(job, 143);
    ck_assert_contains(job.err, "UTC; the process died of SIGTERM");
    ck_assert_contains(job.err,
                       "SUMMARY: cufence: hang, spin_until, spin.c:16\n\ncufence: the job died of SIGTERM");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_stuck_kernel_is_reported_once_and_stays_on_record, 0, COUNT(evidence));
    tcase_add_loop_test(tests, a_slow_kernel_leaves_no_finding, 0, COUNT(recoveries));
    tcase_add_test(tests, an_idle_job_is_no_hang);
    tcase_add_test(tests, a_running_job_gets_a_warning_and_a_killed_one_an_error);
    tcase_add_loop_test(tests, a_worker_that_is_killed_at_work_counts_only_if_the_job_fails, 0, 2);
    tcase_add_test(tests, a_job_that_dies_in_a_stuck_kernel_has_its_signal_in_the_finding);
    tcase_add_test(tests, the_rank_that_never_arrived_is_told_from_those_that_wait);
    tcase_add_test(tests, a_rank_stuck_in_its_own_kernel_is_the_cause);
    tcase_add_loop_test(tests, a_run_ends_by_naming_the_rank_that_failed_and_its_victim, 0, COUNT(failures));
}
