/* What journals hold, who may read them, and how many stay. */
#include <stdlib.h>

#include "tests/process/shell.h"
#include "tools/readers/journal/journal.h"
#include "tools/readers/mapping.h"

#define ENDINGS PRELOADED JOBS "endings "

static long number_from(const char *command)
{
    return strtol(process_run("%s", command).out, NULL, 10);
}

static const char *const endings[] = {"", "fault", "vanish"};

START_TEST(a_journal_is_private_whatever_the_umask)
{
    process_run(SIMULATED "umask 0; CUFENCE_DIR=a/b " ENDINGS "%s", endings[_i]);
    ck_assert_str_eq(process_run("stat -c %%a a a/b a/b/*").out, "700\n700\n600\n");
}
END_TEST

START_TEST(neither_environment_nor_arguments_nor_buffers_are_kept)
{
    process_run(SIMULATED "API_TOKEN=QQQQQQQQ CUDA_VISIBLE_DEVICES=0,7 " ENDINGS "hold_secret handle_abort");
    ck_assert_int_eq(number_from("grep -ac 0,7 cufence-logs/*"), 1);
    ck_assert_str_eq(process_run("grep -acE 'QQQQQQQQ|API_TOKEN|handle_abort' cufence-logs/*").out, "0\n");
}
END_TEST

START_TEST(a_journal_reads_the_same_with_the_jobs_files_gone)
{
    static const char source[] = "#include \"examples/driver/support.h\"\n"
                                 "int main(int argc, char **argv) {\n"
                                 "    CUdeviceptr buffer;\n"
                                 "    support_start(argc, argv);\n"
                                 "    cuMemAlloc(&buffer, 512); /* the only copy */\n"
                                 "    LAUNCH(NULL, \"fill_bytes\", buffer, 0, 513, 0);\n"
                                 "    return cuCtxSynchronize();\n"
                                 "}\n";
    if (SANITIZED) {
        suite_skip("it builds a job without the sanitizer");
        return;
    }
    process_write("job.c", source, strlen(source));
    struct outcome built =
        process_run("cc -g -I$ROOT -I$(cd $ROOT && echo ${CUDA_HOME:-$(tools/scripts/find-cuda.sh)})/include "
                    "job.c $BUILD/obj/examples/driver/support.o $BUILD/sim/libcuda.so.1 -o job");
    ck_assert_status(built, 0);
    const char *before =
        process_run(SIMULATED PRELOADED
                    "./job; cat cufence-logs/* >copy; cufence report cufence-logs | grep -v Next")
            .out;
    ck_assert_contains(before, "job.c:5 in main");
    ck_assert_contains(before, "the only copy");
    ck_assert_str_eq(process_run("rm -r job job.c cufence-logs; cufence report - <copy | grep -v Next").out,
                     before);
}
END_TEST

START_TEST(clean_runs_do_not_pile_up_and_findings_stay)
{
    process_run(SIMULATED ENDINGS "fault; echo notes >cufence-logs/mine; for run in {1..14}; do " ENDINGS
                                  "; done");
    ck_assert_int_eq(number_from("ls -A cufence-logs | wc -l"), 1 + 1 + 8 + 1);
    ck_assert_int_lt(number_from("cat cufence-logs/* | wc -c"), 100000);
    ck_assert_uint_eq(shell_finding_count(shell_report("cufence-logs")), 1);
}
END_TEST

START_TEST(the_ranks_of_one_run_all_stay)
{
    process_run(SIMULATED "cufence run -- bash -c 'for rank in {1..12}; do RANK=$rank " JOBS
                          "endings; done'");
    ck_assert_int_eq(number_from("ls -A cufence-logs | wc -l"), 12);
}
END_TEST

START_TEST(a_journal_that_its_process_could_not_shrink_is_shrunk_for_it)
{
    process_run(SIMULATED "%s " JOBS "endings overrun_silently vanish; %s", _i ? "cufence run" : PRELOADED,
                _i ? "" : ENDINGS);
    ck_assert_int_lt(number_from("cat cufence-logs/* | wc -c"), 100000);
    ck_assert_int_eq(json_number_at(shell_report("cufence-logs"), "findings.0.buffer.size"), 4000);
}
END_TEST

#define IN_CONTAINER "LD_PRELOAD=" LIBRARY ":" JOBS "libsame_process.so " JOBS "endings "

START_TEST(equal_hosts_and_process_ids_do_not_overwrite)
{
    process_run(SIMULATED "for job in {1..6}; do " IN_CONTAINER "overrun_silently & done; wait");
    ck_assert_int_eq(number_from("ls -A cufence-logs | grep -c -- -4194303"), 6);
    ck_assert_int_eq(json_number_at(shell_report("cufence-logs"), "coverage.launches"), 6);
}
END_TEST

START_TEST(a_running_job_whose_process_cannot_be_seen_keeps_its_journal)
{
    process_run(SIMULATED AWAIT IN_CONTAINER
                "await_file overrun_silently & await compgen -G 'cufence-logs/*'; "
                "kill -STOP $!; " ENDINGS
                "; kill -CONT $!; stat -c %%s cufence-logs/*-4194303 >size; : >go; wait $!");
    ck_assert_int_gt(number_from("cat size"), 1 << 20);
    ck_assert_int_eq(json_number_at(shell_report("cufence-logs"), "findings.0.buffer.size"), 4000);
}
END_TEST

#define MIB_ON_DISK "du -m cufence-logs/* | cut -f1"

START_TEST(a_journal_stays_small_when_its_rings_come_round)
{
    process_run(SIMULATED AWAIT PRELOADED JOBS "overtaken many_launches many_bytes wait_for_kill >out & "
                                               "await grep -qs waiting out; kill -9 $!; wait");
    ck_assert_int_le(number_from(MIB_ON_DISK), 17);
}
END_TEST

/* The table of buffers takes 10 MiB once it has grown, and a hole where it is written could raise SIGBUS. */
START_TEST(a_table_that_grows_gets_its_blocks_and_keeps_its_records)
{
    process_run(SIMULATED ENDINGS "hold_many_buffers vanish");
    ck_assert_int_ge(number_from(MIB_ON_DISK), 16 + 10);
    struct arena arena = {0};
    struct span file;
    struct journal journal;
    struct journal_buffer buffer;
    process_run("ln cufence-logs/* journal; " SIMULATED ENDINGS);
    ck_assert_int_lt(number_from("cat cufence-logs/* | wc -c"), 1 << 20);
    ck_assert_pstr_eq(mapping_open_path(arena_printf(&arena, "%s/journal", process_scratch()), true, &file),
                      NULL);
    ck_assert_pstr_eq(journal_parse(&arena, file.bytes, file.size, &journal), NULL);
    for (uint64_t id = 1; id <= 10000; id++)
        ck_assert(JOURNAL_GET(&journal, SECTION_BUFFERS, id, &buffer) && buffer.id == id &&
                  buffer.size == 24);
    mapping_close(file);
    arena_release(&arena);
}
END_TEST

#define FILLING_DISK "export FILLS_LATER=1 LD_PRELOAD=" JOBS "libfull_disk.so; "

static const struct {
    const char *steps;
    int status, findings;
} lives[] = {
    {"", 0, 0},
    {"overrun_silently", 66, 1},
    {"fault", 66, 1},
};

START_TEST(a_disk_that_fills_up_costs_one_warning)
{
    struct outcome job = process_run(
        SIMULATED FILLING_DISK "cufence run -- " JOBS "endings hold_many_buffers %s", lives[_i].steps);
    ck_assert_status(job, lives[_i].status);
    ck_assert_int_eq(shell_occurrences(job.err, "No space left on device; checking goes on"), 1);
    ck_assert_int_eq(shell_occurrences(job.err, "of argument 0, a buffer of 4,0"), lives[_i].findings);
    ck_assert_int_eq(number_from("ls -A cufence-logs | wc -l"), 1);
    ck_assert_int_eq(shell_finding_count(shell_report("cufence-logs")), lives[_i].findings);
}
END_TEST

static const struct {
    const char *variables, *steps;
    int findings;
} deletions[] = {
    {"", "delete_folder", 0},
    {"", "delete_folder overrun_silently", 1},
    {"", "delete_folder overrun_silently vanish", 1},
    {"", "overrun_silently delete_folder", 1},
    {"", "delete_folder fault vanish", 1},
    {"", "fault delete_folder", 1},
    {"", "hold_many_buffers delete_folder fault", 1},
    {"", "delete_folder hold_many_buffers fault", 1},
    {"DELETE=a CUFENCE_DIR=a/cufence-logs", "delete_folder fault", 1},
};

START_TEST(a_report_survives_the_deletion_of_its_folder)
{
    int findings = deletions[_i].findings;
    struct outcome job = process_run(SIMULATED "%s cufence run -- " JOBS "endings %s",
                                     deletions[_i].variables, deletions[_i].steps);
    ck_assert_status(job, findings ? 66 : 0);
    ck_assert_int_eq(shell_occurrences(job.err, "SUMMARY: cufence: out-of-bounds write, fill_words"),
                     findings);
    ck_assert_contains(job.err, findings ? "to see this again" : "0 launches");
    ck_assert_int_eq(shell_finding_count(shell_report("$(find -name cufence-logs)")), findings);
}
END_TEST

START_TEST(a_deleted_journal_is_back_in_time_for_a_kill)
{
    struct outcome job = process_run(
        SIMULATED AWAIT
        "cufence run -- " JOBS "endings spin await_file be_killed & "
        "await compgen -G 'cufence-logs/*'; rm -r cufence-logs; await compgen -G 'cufence-logs/*'; "
        ": >go; wait");
    ck_assert_contains(job.err, "SUMMARY: cufence: hang, spin_until");
}
END_TEST

START_TEST(a_correct_job_does_not_get_back_a_folder_that_it_has_cleared)
{
    struct outcome job = process_run(SIMULATED "DELETE=a CUFENCE_DIR=a/b " ENDINGS
                                               "delete_folder await_file & sleep 2.5; : >go; wait $! && ls");
    ck_assert_str_eq(job.out, "go\n");
    ck_assert_str_eq(job.err, "");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_journal_is_private_whatever_the_umask, 0, COUNT(endings));
    tcase_add_test(tests, neither_environment_nor_arguments_nor_buffers_are_kept);
    tcase_add_test(tests, a_journal_reads_the_same_with_the_jobs_files_gone);
    tcase_add_test(tests, clean_runs_do_not_pile_up_and_findings_stay);
    tcase_add_test(tests, the_ranks_of_one_run_all_stay);
    tcase_add_loop_test(tests, a_journal_that_its_process_could_not_shrink_is_shrunk_for_it, 0, 2);
    tcase_add_test(tests, equal_hosts_and_process_ids_do_not_overwrite);
    tcase_add_test(tests, a_running_job_whose_process_cannot_be_seen_keeps_its_journal);
    tcase_add_test(tests, a_journal_stays_small_when_its_rings_come_round);
    tcase_add_test(tests, a_table_that_grows_gets_its_blocks_and_keeps_its_records);
    tcase_add_loop_test(tests, a_disk_that_fills_up_costs_one_warning, 0, COUNT(lives));
    tcase_add_loop_test(tests, a_report_survives_the_deletion_of_its_folder, 0, COUNT(deletions));
    tcase_add_test(tests, a_deleted_journal_is_back_in_time_for_a_kill);
    tcase_add_test(tests, a_correct_job_does_not_get_back_a_folder_that_it_has_cleared);
}
