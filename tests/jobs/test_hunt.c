/* `cufence hunt` finds what one run cannot, accuses no correct job, and keeps to its limits. */
#include "tests/jobs/job.h"

enum {
    FOUND = 1,
    TROUBLE = 2
};

#define SIMULATED "LD_LIBRARY_PATH=$BUILD/sim PATH=$BUILD/tests/jobs/programs:$PATH "

static const struct {
    const char *command, *claims;
} bugs[] = {
    {"hidden read_in_slack", "kind=out-of-bounds; access=read; certainty=confirmed; buffer.size=1004; "
                             "reach=4; contents=captured; @sum_words"},
    {"hidden read_before_start",
     "kind=out-of-bounds; access=read; certainty=confirmed; buffer.size=4000; reach_before=4"},
    {"unwritten_index", "kind=uninitialized; certainty=observed; kernel.name=gather_word; buffer.size=2048; "
                        "buffer.argument=0; allocated@&table; @gather_word"},
    {"hidden unwritten_sum", "kind=uninitialized; certainty=observed; buffer.size=1024; allocated@&partial; "
                             "facts~total=248; candidates~sum_words"},
    {"hidden index_in_graph", "kind=out-of-bounds; certainty=confirmed; kernel.name=gather_word; node=2; "
                              "buffer.size=512; contents=captured; reach=12"},
    {"write_in_slack", "kind=out-of-bounds; access=write; certainty=confirmed; buffer.size=4000; reach=4"},
    {"stray_index", "kind=out-of-bounds; certainty=confirmed; buffer.size=1000; reach=4"},
    {"hidden paint_from_nowhere", "kind=out-of-bounds; access=read; buffer.size=400; distance=0"},
    {"hidden paint_from_nowhere before", "kind=out-of-bounds; access=read; buffer.size=400; distance=-1"},
    {"races refilled", "kind=race; buffer.size=32768"},
    {"use_after_free", "kind=use-after-free; buffer.size=4096"},
};

START_TEST(a_bug_is_found)
{
    struct job job = job_hunt("", bugs[_i].command);
    job_assert_ending(&job, FOUND, 1);
    job_assert_claims(&job, json_at(job.report, "findings.0"), bugs[_i].claims);
    ck_assert_contains(job.outcome.out, "SUMMARY: cufence: ");
    ck_assert_lacks(job.outcome.out, "Next: cufence confirm");
    ck_assert_lacks(job.outcome.err, "SUMMARY");
}
END_TEST

static const struct {
    const char *command, *note;
} correct[] = {
    {"hidden read_in_slack correct", "Tried: a guard after every buffer, aligned to 1."},
    {"hidden read_before_start correct", "Tried: a guard before every buffer."},
    {"unwritten_index correct", "printed the same"},
    {"hidden unwritten_sum correct", "differed only where it does in equal runs"},
    {"hidden index_in_graph correct", "Not seen: shared memory"},
    {"hidden needs_alignment", "The job does not bear a tighter one: aligned to 1, misaligned in load_word"},
    {"hidden needs_alignment rounded", "Tried: a guard after every buffer, aligned to 256."},
    {"CUFENCE_ALIGN=1 hidden needs_alignment", "give cufence run --align 512"},
    {"hidden changing_output", "made a difference once, but not again"},
};

START_TEST(a_correct_job_is_not_accused)
{
    struct job job = job_hunt("", correct[_i].command);
    job_assert_silent(&job);
    job_assert_claims(&job, job.report, TEXT("notes~%s", correct[_i].note));
    ck_assert_contains(job.outcome.out, "no findings");
}
END_TEST

START_TEST(a_stray_read_by_an_earlier_kernel_is_named)
{
    struct job job = job_hunt("", "hidden paint_passed_on");
    job_assert_ending(&job, FOUND, 2);
    job_assert_claims(&job, json_at(job.report, "findings.0"),
                      "kind=illegal-address; kernel.name=gather_word");
    job_assert_claims(&job, json_at(job.report, "findings.1"),
                      "kind=out-of-bounds; kernel.name=copy_bytes; buffer.size=400; distance=0");
}
END_TEST

/* The shell stands in for a job whose results go by the fill. */
START_TEST(the_last_digits_of_a_fraction_are_no_evidence)
{
    struct outcome outcome = process_run(SIMULATED "cufence hunt -- sh -c 'hidden read_in_slack correct; [ "
                                                   "\"$CUFENCE_FILL\" = nan ] && echo %s || echo 2.500'",
                                         _i ? "2.600" : "2.501");
    ck_assert_int_eq(outcome.status, _i ? FOUND : 0);
}
END_TEST

START_TEST(it_says_first_that_the_job_repeats)
{
    struct job job = job_hunt("--runs 2", "hidden read_before_start");
    job_assert_silent(&job);
    ck_assert(strstr(job.outcome.err, "at most 2") < strstr(job.outcome.err, "run 1:"));
    ck_assert_contains(job.outcome.err, "run 2:");
    ck_assert_lacks(job.outcome.err, "run 3:");
    job_assert_claims(&job, job.report, "notes~a guard before every buffer, because it reached --runs");
    ck_assert_contains(process_run("cufence hunt --runs x --help").out, "side effects repeat");
}
END_TEST

START_TEST(a_bisection_that_is_cut_short_only_suspects)
{
    struct job job = job_hunt("--runs 6", "unwritten_index");
    job_assert_ending(&job, FOUND, 1);
    job_assert_claims(&job, json_at(job.report, "findings.0"),
                      "kind=uninitialized; certainty=suspected; buffer=none; notes~3 allocation sites left");
}
END_TEST

START_TEST(its_folder_gives_the_same_finding_and_no_other)
{
    ck_assert_int_eq(process_run(SIMULATED "cufence hunt -- hidden needs_alignment").status, 0);
    ck_assert_int_eq(process_run("cufence report cufence-logs").status, 0);
    ck_assert_int_eq(process_run(SIMULATED "cufence hunt --dir a/b -- hidden read_in_slack").status, FOUND);
    json_t *report = process_json(process_run("cat a/b/hunt.json"));
    json_t *again =
        process_json(process_run("cufence report --json %s", json_text_at(report, "findings.0.source")));
    ck_assert_int_eq(json_number_at(again, "findings.0.buffer.size"), 1004);
}
END_TEST

START_TEST(every_run_gets_the_whole_input_file)
{
    process_write("input", "read_before_start\n", strlen("read_before_start\n"));
    ck_assert_int_eq(process_run(SIMULATED "cufence hunt -- sh -c 'read name; hidden $name' <input").status,
                     FOUND);
}
END_TEST

static const struct {
    const char *arguments, *message;
} troubles[] = {
    {"", "hunt needs a command"},
    {"--runs 0 -- true", "--runs needs a whole number"},
    {"--time-limit -- true", "--time-limit needs a value"},
    {"--mode record -- true", "--mode record forbids"},
    {"--poison 9-1 -- true", "it takes all|FIRST-LAST"},
    {"--dir /dev/null/logs -- true", "cannot make the folder"},
    {"-- no-such-program", "cannot run no-such-program"},
    {"-- sh -c 'printf \"no module\\033[2J\" >&2; exit 3'", "| no module\\x1b[2J"},
    {"--time-limit 1 -- hidden endless", "the first run did not end, because it reached --time-limit"},
};

START_TEST(what_stops_it_is_named)
{
    struct outcome outcome = process_run(SIMULATED "cufence hunt %s", troubles[_i].arguments);
    ck_assert_int_eq(outcome.status, TROUBLE);
    ck_assert_contains(outcome.err, troubles[_i].message);
}
END_TEST

START_TEST(a_signal_ends_the_hunt_and_all_of_the_job)
{
    struct outcome outcome = process_run("cufence hunt -- sh -c 'sleep 100 & echo $! >worker; wait' & until "
                                         "[ -s worker ]; do sleep 0.05; done; "
                                         "kill $!; wait $!; echo $?; sleep 0.3; grep -s '^State:' "
                                         "/proc/$(cat worker)/status | grep -v zombie");
    ck_assert_str_eq(outcome.out, "2\n");
    ck_assert_contains(outcome.err, "it was interrupted");
}
END_TEST

/* The stand-in runs its target as the real one would, and prints a made-up record for one tool. */
static void stand_in_for_sanitizer(const char *tool, const char *record)
{
    const char *script = TEXT("#!/bin/sh\ntool=$2; shift 4; \"$@\" || exit\n"
                              "echo '========= COMPUTE-SANITIZER'\n[ $tool != %s ] || echo '%s'\n",
                              tool, record);
    process_write("compute-sanitizer", script, strlen(script));
    process_run("chmod +x compute-sanitizer");
}

START_TEST(what_the_sanitizer_says_is_folded_in)
{
    stand_in_for_sanitizer(
        "racecheck", "========= Error: Race reported between Write access at sum_words+0x10 in sums.cu:7\n"
                     "=========     and Read access at sum_words+0x20 in sums.cu:9 [4 hazards]");
    struct job job = job_hunt("--capture sum_words", "PATH=$PWD:$PATH hidden read_in_slack correct");
    job_assert_ending(&job, FOUND, 1);
    job_assert_claims(&job, json_at(job.report, "findings.0"),
                      "kind=race; kernel.name=sum_words; kernel.line=7; facts~sums.cu:9; @sum_words; "
                      "checked_by=compute-sanitizer");
    job_assert_claims(&job, job.report, "notes~memcheck found nothing");

    process_run(SIMULATED "cufence run --align 4 -- hidden read_in_slack");
    json_t *report = process_json(
        process_run(SIMULATED "PATH=$PWD:$PATH cufence confirm --sanitizer --json cufence-logs"));
    ck_assert_str_eq(json_text_at(report, "findings.0.certainty"), "confirmed");
    ck_assert_str_eq(json_text_at(report, "findings.1.kind"), "race");
}
END_TEST

START_TEST(the_sanitizer_completes_a_fault_in_shared_memory)
{
    stand_in_for_sanitizer("memcheck", "========= Invalid __shared__ write of size 1 bytes\n"
                                       "=========     at store_shared+0x30 in tiles.cu:7\n"
                                       "=========     by thread (0,0,0) in block (0,0,0)\n"
                                       "=========     Access to 0x100400 is out of bounds");
    struct job job = job_hunt("", "PATH=$PWD:$PATH hidden past_shared_memory");
    job_assert_ending(&job, FOUND, 1);
    job_assert_claims(&job, json_at(job.report, "findings.0"),
                      "kind=illegal-address; certainty=confirmed; access=write; kernel.line=7; "
                      "checked_by=compute-sanitizer");
}
END_TEST

START_TEST(a_word_that_changes_by_chance_starts_no_bisection)
{
    struct job job = job_hunt("", "hidden changing_output");
    ck_assert_contains(job.outcome.err, "run 7:");
    ck_assert_lacks(job.outcome.err, "run 8:");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_bug_is_found, 0, COUNT(bugs));
    tcase_add_loop_test(tests, a_correct_job_is_not_accused, 0, COUNT(correct));
    tcase_add_test(tests, a_stray_read_by_an_earlier_kernel_is_named);
    tcase_add_loop_test(tests, the_last_digits_of_a_fraction_are_no_evidence, 0, 2);
    tcase_add_test(tests, it_says_first_that_the_job_repeats);
    tcase_add_test(tests, a_bisection_that_is_cut_short_only_suspects);
    tcase_add_test(tests, its_folder_gives_the_same_finding_and_no_other);
    tcase_add_test(tests, every_run_gets_the_whole_input_file);
    tcase_add_loop_test(tests, what_stops_it_is_named, 0, COUNT(troubles));
    tcase_add_test(tests, a_signal_ends_the_hunt_and_all_of_the_job);
    tcase_add_test(tests, the_sanitizer_completes_a_fault_in_shared_memory);
    tcase_add_test(tests, a_word_that_changes_by_chance_starts_no_bisection);
    tcase_add_test(tests, what_the_sanitizer_says_is_folded_in);
}
