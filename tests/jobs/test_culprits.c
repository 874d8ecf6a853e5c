/* Naming the right kernel and buffer, counting repeats, and suppressing what is known. */
#include "interpose/shared/journal/rewrite.h"
#include "tests/jobs/job.h"

static const struct job_case cases[] = {
    {"culprits among_streams", JOB_FAILED,
     "kind=out-of-bounds; kernel.name=sum_words; candidates=none; @sum_words"},
    {"culprits long_before", JOB_FAILED,
     "kind=out-of-bounds; kernel.name=sum_words; buffer.argument=0; distance=0; launch=2; @sum_words"},
    {"culprits after_rounds", JOB_FAILED,
     "launch=1001; arguments.0.buffer.argument=3; arguments.0.last_given.work=a memset; "
     "arguments.0.last_given@cuMemsetD8"},
    {"culprits before_reuse", JOB_FINDING, "kernel.name=fill_words; reach=4; count=1; allocated@&guilty"},
    {"CUFENCE_BUDGET=0 culprits before_reuse", JOB_FINDING,
     "kernel.name=fill_words; reach=4; count=1; allocated@&guilty"},
    {"CUFENCE_SIM_FATBINS=off culprits before_reuse", JOB_FINDING,
     "kernel.name=fill_words; count=1; allocated@&guilty"},
    {"CUFENCE_BUDGET=0 culprits towards_neighbour", JOB_FINDING,
     "kernel.name=fill_bytes; reach=644; allocated@&guilty"},
    {"culprits unsigned_index", JOB_FAILED,
     "kind=out-of-bounds; access=atomic; buffer.argument=0; notes~2^32 elements of 4 bytes"},
    {"culprits null_field", JOB_FAILED, "kind=illegal-address; buffer.argument=3; facts~a null pointer"},
    {"culprits wild_pointer", JOB_FAILED,
     "kind=illegal-address; access=read; kernel.name=copy_bytes; facts~far from every buffer"},
};

START_TEST(the_culprit_is_named)
{
    job_check(&cases[_i]);
}
END_TEST

START_TEST(an_undecided_kernel_has_candidates_in_the_order_that_signatures_allow)
{
    static const char only_reads[] = "0 0 r uint32 words\n";
    struct job job = job_run("culprits among_nodes");
    job_assert_finding(&job, JOB_FAILED, "kernel=none; buffer.size=4096; buffer.argument=none");
    ck_assert_contains(job.outcome.err, "SUMMARY: cufence: out-of-bounds write, sum_words or fill_words, ");
    ck_assert_contains(job.outcome.err, "node 2 of a graph, launch 1 on");
    ck_assert_contains(job.outcome.err, "cufence: 1 launch;");
    /* The simulator's kernels have no signatures, so one is put in the journal. */
    process_run("LC_ALL=C sed 's/signature /forgotten /g' %s > journal",
                json_text_at(job.report, "findings.0.source"));
    ck_assert(rewrite_trailer(TEXT("%s/journal", process_scratch()), "signature 1 sum_words", only_reads,
                              strlen(only_reads)));
    ck_assert_contains(process_run("cufence report journal").out, "write, fill_words or sum_words, ");
    json_t *read_back =
        process_json(process_run("cufence report journal | tail -n 3 | cufence report --json -"));
    ck_assert_str_eq(json_text_at(read_back, "findings.0.kind"), "out-of-bounds");
    ck_assert_ptr_null(json_at(read_back, "findings.0.kernel"));
}
END_TEST

static const struct job_case repeats[] = {
    {"CUFENCE_MODE=strict culprits repeated_overrun", JOB_FINDING, "kernel.name=fill_words; count=30"},
    {"culprits repeated_copy", JOB_FINDING, "call~cuMemsetD8; count=30"},
};

START_TEST(repeats_are_counted_and_printed_once)
{
    struct job job = job_check(&repeats[_i]);
    ck_assert_lacks(strstr(job.outcome.err, "SUMMARY") + 1, "SUMMARY");
}
END_TEST

/* Runs it again, with the line that the first run printed between `before` and `after`. */
static struct job run_suppressed(const char *command, const char *before, const char *after)
{
    struct job first = job_run(command);
    const char *line = json_text_at(first.report, "findings.0.suppress"),
               *text = TEXT("%s%s%s", before, line, after);
    ck_assert_contains(first.outcome.err, line);
    process_write("known", text, strlen(text));
    return job_run(TEXT("CUFENCE_SUPPRESS=known %s", command));
}

static const char *const suppressible[] = {
    "write_past_end",
    "write_in_slack",
    "write_before_start",
    "CUFENCE_BUDGET=0 write_past_end",
    "CUFENCE_GUARD=before write_before_start",
    "read_past_end",
    "copy_past_end",
    "culprits far_overrun",
    "lifetimes write_through_table",
    "lifetimes write_after_ordered_free",
    "lifetimes free_unknown",
    "CUFENCE_LEAKS=on leak",
    "CUFENCE_BUDGET=0 lifetimes write_after_ordered_free",
};

START_TEST(the_printed_line_silences_a_finding)
{
    struct job job = run_suppressed(suppressible[_i], "", "\n");
    job_assert_silent(&job);
}
END_TEST

START_TEST(ordinary_variants_of_the_file_work)
{
    static const char *const around[][2] = {{"", ""},
                                            {"\xef\xbb\xbf", "\r\n"},
                                            {"# known\r\n\r\n", "\r\n\r\n"},
                                            {"# known\r", "\r"},
                                            {"\t ", "  # the last tile\n"},
                                            {"leak a.py:1\n", " pad=1M \n"}};
    struct job job = run_suppressed("write_past_end", around[_i][0], around[_i][1]);
    job_assert_silent(&job);
}
END_TEST

START_TEST(other_bugs_are_still_found)
{
    struct job job = run_suppressed("culprits two_bugs", "", "\n");
    job_assert_finding(&job, JOB_FINDING, "kernel.name=fill_bytes; allocated@&second");
    job = run_suppressed("write_past_end", "# ", "\n");
    job_assert_finding(&job, JOB_FAILED, "kernel.name=fill_words");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_culprit_is_named, 0, COUNT(cases));
    tcase_add_loop_test(tests, repeats_are_counted_and_printed_once, 0, COUNT(repeats));
    tcase_add_loop_test(tests, the_printed_line_silences_a_finding, 0, COUNT(suppressible));
    tcase_add_loop_test(tests, ordinary_variants_of_the_file_work, 0, 6);
    tcase_add_test(tests, an_undecided_kernel_has_candidates_in_the_order_that_signatures_allow);
    tcase_add_test(tests, other_bugs_are_still_found);
}
