/* cufence report on several inputs, bad ones and very large ones. */
#include <sys/resource.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/text.h"

#define SAMPLES "$ROOT/tests/logs/samples/"

static const struct {
    const char *command;
    int status;
    const char *out, *err;
} cases[] = {
    {"cufence report", 2, "", "needs a path"},
    {"cufence report absent.log", 2, "", "cannot read absent.log: No such file"},
    {"mkdir empty; cufence report empty", 2, "", "the folder holds no"},
    {"cufence report $BUILD/bin/cufence", 2, "", "text log"},
    {"head -c 9000 /dev/urandom | tr '\\037' '\\001' > noise; cufence report noise", 2, "", "text log"},
    {"printf '\\037\\213\\010\\000 broken' > a.gz; cufence report a.gz", 2, "", "cannot read a.gz"},
    {"cufence report absent.log " SAMPLES "cub.log", 2, "invalid launch", "absent.log"},
    {": > empty.log; cufence report empty.log", 0, "empty.log is empty", ""},
    {"mkdir d; echo > d/a; : > d/b; cufence report d", 0, "2 inputs are empty, such as d/a", ""},
    {"cufence report /dev/zero", 2, "", "text log"},
    {"cufence report - < /dev/urandom", 2, "", "text log"},
    {"{ cat " SAMPLES "cub.log; seq 9999; cat /dev/zero; } | cufence report -", 2, "invalid launch",
     "not text"},
    {"{ seq 9999; cat /dev/urandom; } | cufence report -", 2, "partial", "not text"},
    {"truncate -s 70M a.log; cat " SAMPLES "cub.log >> a.log; cufence report a.log", 1, "invalid launch", ""},
    {"printf '\\3757zXZ' | cufence report -", 2, "", "packed with xz; unpack it first"},
    {"tar cz -C " SAMPLES " cub.log | cufence report -", 2, "", "packed with tar; unpack it first"},
    {"gzip < " SAMPLES "cub.log | gzip | cufence report -", 2, "", "packed with gzip; unpack it first"},
    {"mkdir d; tar cf d/a.tar -C " SAMPLES " cub.log; cufence report d", 2, "",
     "only packed files; unpack them"},
    {"mkdir d; tar cf d/a.tar -C " SAMPLES " cub.log; seq 9 > d/b; cufence report d", 0,
     "1 packed file, such as d/a.tar", ""},
    {"printf '%256smustard\\n' '' | cufence report -", 0, "no GPU failure", ""},
    {"echo 'step 1 loss 2.31' | cufence report -", 0, "no GPU failure was recognised", ""},
    {"echo 'Out of memory: Killed process 7 (python)' | cufence report -", 0, "the host's memory ran out",
     ""},
    {"{ cat " SAMPLES "cub.log; seq 99999; } | gzip | head -c 50000 > a.gz; cufence report a.gz", 1,
     "partial", ""},
    {"mkdir d; cp " SAMPLES
     "cub.log d; head -c 999 /dev/zero | tr '\\0' '\\2' > d/model.pt; mkfifo d/pipe; ln -s . d/loop; "
     "cufence report d",
     1, "skipped 3 files", ""},
    {"tail -n +4 " SAMPLES "recorded-sanitizer-read.log | cufence report -", 1,
     "an allocation of 6,144 bytes", ""},
    {"tail -n 2 " SAMPLES "cufence.log | cufence report -", 1, "out-of-bounds read in kernel scale_rows", ""},
    {"cat " SAMPLES "cudnn-warning.log " SAMPLES "pytest.log | cufence report -", 1, "warning: library error",
     ""},
    {"echo \"{'errors': ['RuntimeError: CUDA error: misaligned address']}\" | cufence report -", 1,
     "misaligned", ""},
    {"printf '[rank1]: cufence: hello\\n[rank2]: CUDA error: misaligned address\\n[rank1]: CUDA error: "
     "misaligned address' | "
     "cufence report -",
     1, "(rank 2)", ""},
    {"printf 'x File \"a.py\", line 1\\n' | sed 's/^/a long prefix /; p; s/.*/KeyError: 1/' | cufence report "
     "-",
     0, "KeyError", ""},
    {"echo 'CUDA error: misaligned address \u00e8\u4e16\U0001f600' | cufence report -", 1,
     "address \u00e8\u4e16\U0001f600", ""},
    {"printf %s '{\"log\": \"CUDA error: misaligned address \\u00e8\\ud83d\\ude00' | cufence report -", 1,
     "address \u00e8\U0001f600", ""},
    {"printf '{\"log\": \"a\\\\nCUDA error: misaligned address \\350\\\\nb\"}' | cufence report -", 1,
     ": CUDA error: misaligned address \\xe8\n", ""},
    {"echo 'CUDA error: misaligned address \u00e8\u4e16' | iconv -f UTF-8 -t UTF-16 | cufence report -", 1,
     "misaligned address \\xe8\\x16N\n", ""},
    {"python3 -c \"import os; os.write(1, b'\\0\\0\\x80\\x3f' * 999)\" | cufence report -", 2, "",
     "text log"},
    {"{ cat " SAMPLES "cub.log; seq 20; } | gzip | head -c -12 | cufence report -", 1, "partial", ""},
    {"{ gzip < " SAMPLES "cub.log | head -c -8; printf 'bad sum!'; } | cufence report -", 1, "partial", ""},
    {"echo 'k.py:37: unknown: block: [1,0,0], thread: [2,0,0] Assertion `0 <= tmp4 < 9` failed.' | cufence "
     "report -",
     1, "failed assertion\n\n  `0 <= tmp4 < 9` is false", ""},
    {"echo 'Error: /paddle/embedding.cu:41 Assertion `id < N` failed. Id is 7' | cufence report -", 1,
     "at embedding.cu:41", ""},
    {"echo '========= Uninitialized __global__ memory read of size 4 bytes' | cufence report -", 1,
     "uninitialized memory", ""},
    {"cufence report " SAMPLES "cupy-pyx-frame.log", 1, "SUMMARY: cufence: illegal address, replay.py:28",
     ""},
    {"cufence report " SAMPLES "windows-path.log", 1, "SUMMARY: cufence: library error, detect.py:140", ""},
    {"sed '1a\\  File \"D:\\\\jobs\\\\scan.py\", line 7, in main' " SAMPLES
     "windows-path.log | cufence report -",
     1, "SUMMARY: cufence: library error, scan.py:7", ""},
    {"printf 'RuntimeError: CUDA error: an illegal mem' | cufence report -", 1, "illegal address", ""},
};

START_TEST(the_status_and_the_message_fit_the_input)
{
    struct outcome outcome = process_run("%s", cases[_i].command);
    ck_assert_msg(outcome.status == cases[_i].status, "%s: status %d", cases[_i].command, outcome.status);
    ck_assert_contains(outcome.out, cases[_i].out);
    ck_assert_contains(outcome.err, cases[_i].err);
}
END_TEST

static const char *const packed[] = {
    "gzip < $plain > packed; cufence report --json packed",
    "zstd < $plain | cufence report --json -",
    "mkdir -p d; gzip < $plain > d/packed; cufence report --json d",
};

START_TEST(a_packed_journal_or_core_dump_gives_the_plain_ones_finding)
{
    process_run("zstd -d < $ROOT/tests/core/data/bad_write.core.zst > dump");
    for (const char *const *plain = ANY_OF("$ROOT/tests/journal/data/triton", "dump"); *plain; plain++) {
        json_t *wanted = json_at(process_json(process_run("cufence report --json %s", *plain)), "findings.0");
        json_t *got = json_at(process_json(process_run("plain=%s; %s", *plain, packed[_i])), "findings.0");
        ck_assert(json_is_object(json_at(wanted, "kernel")));
        ck_assert(json_equal(json_at(wanted, "kernel"), json_at(got, "kernel")));
        ck_assert(json_equal(json_at(wanted, "facts"), json_at(got, "facts")));
    }
}
END_TEST

START_TEST(a_folder_of_ranks_and_a_kernel_log_make_one_finding)
{
    json_t *report = process_json(process_run("mkdir d; for rank in 2 10; do echo 'RuntimeError: CUDA error: "
                                              "an illegal memory access was encountered' > d/rank$rank.log; "
                                              "done; head -n 1 " SAMPLES
                                              "recorded-xid.log > d/dmesg; cufence report --json d d/dmesg"));
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), 1);
    ck_assert_str_eq(json_text_at(report, "findings.0.address"), "0x7f13e4e00000");
    ck_assert_int_eq(json_number_at(report, "findings.0.count"), 1);
    ck_assert_int_eq(json_number_at(report, "findings.0.also_in.1.rank"), 10);
}
END_TEST

START_TEST(control_characters_never_reach_the_terminal)
{
    static const char log[] = "  File \"a\x07\xc2\x9b"
                              "2J.py\", line 3, in f\n    \x1b]0;title\x07g(\x08\xff)\n"
                              "RuntimeError: CUDA error: misaligned address \x1b[2J\xe2\x80\xae\n";
    process_write("a\033b.log", log, sizeof log - 1);
    struct outcome outcome = process_run("cufence report .");
    ck_assert_contains(outcome.out, "a\\x07\\u009b2J.py:3 in f");
    for (const char *at = outcome.out; *at; at++)
        ck_assert_msg((*at >= ' ' && *at < 0x7f) || *at == '\n', "byte %d", *at);
}
END_TEST

START_TEST(thousands_of_threads_fold_into_one_finding)
{
    json_t *report = process_json(process_run("seq 0 19999 | awk '{printf \"a.cu:7: pick: block: [%%d,0,0], "
                                              "thread: [%%d,0,0] Assertion `i < n` failed.\\n\", "
                                              "$1 / 128, $1 %% 128}' | cufence report --json -"));
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), 1);
    ck_assert_int_eq(json_number_at(report, "findings.0.count"), 20000);
    ck_assert_str_eq(json_text_at(report, "findings.0.facts.1"),
                     "threads (0,0,0) to (127,0,0) of blocks (0,0,0) to (156,0,0)");
}
END_TEST

static const char *const floods[] = {
    "head -c 100000000 /dev/zero | tr '\\0' x",
    "seq 50000 | sed 's/.*/[rank&]: a.cu:&: k&: block: [0,0,0], thread: [0,0,0] Assertion `i < &` failed./'",
    "seq 200000 | sed 's/.*/  File \"f&.py\", line &, in f/'",
    "echo 'cufence: hang'; seq 200000 | sed 's/.*/  launched at   a.py:& in f \", line /'",
};

START_TEST(memory_stays_bounded_and_the_failure_at_the_end_is_found)
{
    struct rusage usage;
    struct outcome outcome = process_run(
        "{ %s; echo; echo 'NVRM: Xid (PCI:0000:3b:00): 48, DBE'; } | cufence report -", floods[_i]);
    ck_assert_contains(outcome.out, "hardware error");
#ifndef __SANITIZE_ADDRESS__
    ck_assert_int_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
    ck_assert_int_lt(usage.ru_maxrss, 64 * 1024);
#endif
    (void)usage;
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_status_and_the_message_fit_the_input, 0, sizeof cases / sizeof *cases);
    tcase_add_loop_test(tests, a_packed_journal_or_core_dump_gives_the_plain_ones_finding, 0,
                        sizeof packed / sizeof *packed);
    tcase_add_test(tests, a_folder_of_ranks_and_a_kernel_log_make_one_finding);
    tcase_add_test(tests, control_characters_never_reach_the_terminal);
    tcase_add_test(tests, thousands_of_threads_fold_into_one_finding);
    tcase_add_loop_test(tests, memory_stays_bounded_and_the_failure_at_the_end_is_found, 0,
                        sizeof floods / sizeof *floods);
}
