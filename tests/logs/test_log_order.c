/* Ordering, on invented findings as a journal's diagnosis would give them. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/diagnosis/logs/causes.h"
#include "tools/diagnosis/order.h"
#include "tools/readers/logs/logs.h"

static struct report report;

static struct finding *recorded(enum finding_kind kind, int rank, uint64_t time, const char *kernel)
{
    struct finding *finding = finding_add(&report, kind, CERTAINTY_OBSERVED);
    finding->process.rank = KNOWN(rank);
    finding->time = time;
    finding->kernel.name = finding->kernel.short_name = kernel;
    return finding;
}

static void read_log(const char *path)
{
    struct logs *logs = logs_begin(&report);
    int descriptor = open(path, O_RDONLY);
    struct decompress input;
    ck_assert(decompress_open(&input, descriptor));
    ck_assert_int_eq(logs_read(logs, &input, path), LOGS_READ);
    decompress_close(&input);
    close(descriptor);
    causes_conclude(logs_events(logs));
    logs_release(logs);
}

START_TEST(causes_come_first_and_then_the_earliest)
{
    struct finding *warning = recorded(KIND_HARDWARE, 0, 1, NULL),
                   *status = recorded(KIND_LIBRARY_ERROR, 0, 2, NULL);
    struct finding *late = recorded(KIND_OUT_OF_BOUNDS, 1, 9, "a"),
                   *early = recorded(KIND_MISALIGNED, 2, 8, "b");
    warning->severity = SEVERITY_WARNING;
    order_findings(&report);
    struct finding *const wanted[] = {early, late, status, warning};
    ck_assert_uint_eq(report.findings.count, 4);
    ck_assert_mem_eq(report.findings.items, wanted, sizeof wanted);
}
END_TEST

START_TEST(a_thousand_ranks_fold_into_one_cause_and_its_victims)
{
    for (int rank = 0; rank < 1024; rank++)
        recorded(rank % 4 == 3 ? KIND_OUT_OF_BOUNDS : KIND_HANG, rank, 2000 - (uint64_t)rank, "k")->victim =
            rank % 4 != 3;
    order_findings(&report);
    ck_assert_uint_eq(report.findings.count, 1);
    ck_assert_int_eq(report.findings.items[0]->process.rank.value, 1023);
    ck_assert_uint_eq(report.findings.items[0]->also_in.count, 255);
    ck_assert_uint_eq(report.victims.count, 768);
}
END_TEST

START_TEST(a_victim_stays_a_finding_without_a_cause_elsewhere)
{
    recorded(KIND_HANG, 0, 1, "k")->victim = true;
    recorded(KIND_INVALID_FREE, _i ? 0 : 1, 2, NULL)->severity = _i ? SEVERITY_ERROR : SEVERITY_WARNING;
    order_findings(&report);
    ck_assert_uint_eq(report.findings.count, 2);
    ck_assert_uint_eq(report.victims.count, 0);
}
END_TEST

START_TEST(a_log_joins_the_journal_of_the_same_failure)
{
    struct finding *finding = recorded(KIND_USE_AFTER_FREE, 0, 1, "gather");
    read_log("tests/logs/samples/thrust.log");
    order_findings(&report);
    ck_assert_uint_eq(report.findings.count, 1);
    ck_assert_ptr_eq(report.findings.items[0], finding);
    ck_assert_str_eq(finding->citations.items[0].role, "echo");
    ck_assert_uint_eq(stack_own_frame(&finding->traces[TRACE_NOTICED])->line, 7);
}
END_TEST

START_TEST(a_log_of_another_failure_stays_apart)
{
    recorded(_i == 0 ? KIND_MISALIGNED : KIND_OUT_OF_BOUNDS, _i == 1 ? 0 : 3, 1,
             _i == 2 ? "gather" : "scale_rows");
    report.findings.items[0]->access = ACCESS_WRITE;
    read_log("tests/logs/samples/cufence.log");
    order_findings(&report);
    ck_assert_uint_eq(report.findings.count, 2);
}
END_TEST

START_TEST(without_a_stack_the_summary_has_the_kernels_own_line)
{
    ck_assert_contains(process_run("cufence report $ROOT/tests/logs/samples/racecheck.log").out,
                       "SUMMARY: cufence: race, sum_tiles, tiles.cu:31\n");
}
END_TEST

START_TEST(a_kernels_timeout_and_the_watchdogs_are_one_hang)
{
    json_t *findings =
        json_at(process_json(process_run("cd $ROOT/tests/logs/samples; { cat deepep-timeout.log; "
                                         "grep Watchdog ranks.log; } | cufence report --json -")),
                "findings");
    ck_assert_uint_eq(json_array_size(findings), 1);
    ck_assert_str_eq(json_text_at(findings, "0.kind"), "hang");
    ck_assert_contains(json_text_at(findings, "0.citations.1.text"), "Watchdog");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_kernels_timeout_and_the_watchdogs_are_one_hang);
    tcase_add_test(tests, without_a_stack_the_summary_has_the_kernels_own_line);
    tcase_add_test(tests, causes_come_first_and_then_the_earliest);
    tcase_add_test(tests, a_thousand_ranks_fold_into_one_cause_and_its_victims);
    tcase_add_loop_test(tests, a_victim_stays_a_finding_without_a_cause_elsewhere, 0, 2);
    tcase_add_test(tests, a_log_joins_the_journal_of_the_same_failure);
    tcase_add_loop_test(tests, a_log_of_another_failure_stays_apart, 0, 3);
}
