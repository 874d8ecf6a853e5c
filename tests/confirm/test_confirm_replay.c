/* From a job on the simulated driver to what `cufence confirm` says of it. */
#include <stdlib.h>

#include "tests/confirm/confirming.h"

static const struct {
    const char *options, *words;
    const char *access, *effect, *verdict, *shapes;
    long long reach;
} overruns[] = {
    {"--align 16", "tiled_read_open_4_1_256_0 1 8352 0", "read", "discarded", "confirmed", "256", 384},
    {"--align 16 --evidence marks", "tiled_read_open_4_1_256_0 1 8352 0", "read", "discarded", "confirmed",
     "256", 384},
    {"--align 16", "tiled_write_open_4_1_256_0 1 8352 0", "write", "overwrites", "confirmed", "256", 384},
    {"--align 1", "tiled_sum_loop_1_1_128_0 1 1001 0", "read", "depends", "confirmed", "128", 23},
    {"--align 16", "tiled_noisy_open_16_1_64_0 1 100 0", "read", "unknown", "confirmed", "1,024 bytes", 448},
    {"--align 8", "tiled_idle_open_8_1_64_0 1 100 0", "read", "unknown", "confirmed", "64", 224},
    {"--align 2", "tiled_write_open_2_32_1_0 100 70 70", "write", "overwrites", "confirmed", "32 rows", 3920},
    {"--align 4", "tiled_read_open_4_1_32_0 100 70 70", "read", "discarded", "confirmed", "32 columns", 104},
    {"--align 4", "tiled_read_open_4_32_64_0 100 70 70", "read", "discarded", "confirmed", "32x64", 8072},
    {"--align 4", "tiled_read_open_4_1_256_0 1 1000 0 cluster", "read", "discarded", "confirmed", "256", 96},
    {"--align 4", "tiled_read_open_4_1_256_0 1 1000 0 graph", "read", "discarded", "confirmed", "256", 96},
    /* The size argument counts vectors of four halves. */
    {"--align 8", "tiled_read_open_8_1_128_0 1 1250 0 halves", "read", "discarded", "confirmed", "512", 240},
    /* Found by a scan of the redzone, and then among several launches. */
    {"", "tiled_write_open_4_1_256_0 1 1000 0", "write", "overwrites", "confirmed", "256", 96},
    {"", "tiled_write_open_4_1_256_0 1 1000 0 twice", "write", "overwrites", "confirmed", "256", 96},
    {"--guard none", "tiled_write_open_4_1_256_0 1 1000 0", "write", "overwrites", "confirmed", "256", 96},
    /* Decoys, which reach as far as a tile would. */
    {"--align 16", "tiled_read_stray_4_1_256_8448 1 8352 0", "read", "discarded", "none", NULL, 384},
    {"--align 16", "tiled_write_stray_4_1_256_8448 1 8352 0", "write", "overwrites", "none", NULL, 384},
    {"--align 16", "tiled_read_beyond_4_1_256_96 1 8352 0", "read", "discarded", "none", NULL, 384},
    {"--align 4", "tiled_read_beyond_4_1_256_1 1 8447 0", "read", "discarded", "none", NULL, 4},
    {"--align 4", "tiled_write_beyond_4_1_256_1 1 8447 0", "write", "overwrites", "none", NULL, 4},
    /* Beyond the usual padding. */
    {"", "tiled_write_beyond_4_1_256_1500001 1 1024 0", "write", "overwrites", "none", NULL, 6000004},
};

START_TEST(an_overrun)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = confirming_tiled(overruns[_i].options, overruns[_i].words);
    ck_assert_msg(strcmp(json_text_at(finding, "certainty"), "confirmed") == 0, "%s",
                  confirming_prose(finding));
    ck_assert_str_eq(json_text_at(finding, "kind"), "out-of-bounds");
    ck_assert_contains(overruns[_i].words, json_text_at(finding, "kernel.short_name"));
    ck_assert_int_eq(json_number_at(finding, "buffer.argument"), 0);
    ck_assert_int_eq(json_number_at(finding, "reach"), overruns[_i].reach);
    ck_assert_str_eq(json_text_at(finding, "access"), overruns[_i].access);
    ck_assert_str_eq(json_text_at(finding, "effect"), overruns[_i].effect);
    ck_assert_str_eq(json_text_at(finding, "tile_verdict"), overruns[_i].verdict);
    ck_assert_pstr_eq(json_string_value(json_at(finding, "tile_shapes")), overruns[_i].shapes);
    bool in_elements = overruns[_i].shapes && !strstr(overruns[_i].shapes, "bytes");
    ck_assert_int_eq(json_at(finding, "tiles") != NULL, in_elements);
    ck_assert_int_eq(json_at(finding, "element_size") != NULL, in_elements);
    ck_assert_lacks(confirming_prose(finding), "damaged range");
    ck_assert_int_eq(json_at(finding, "tile_bytes") != NULL, overruns[_i].shapes != NULL);
    ck_assert_uint_eq(json_array_size(json_at(finding, "next")), 1);
}

START_TEST(the_report_leads_to_advice)
{
    if (!confirming_is_possible())
        return;
    ck_assert_contains(
        confirming_run("--align 16", "tests/confirm/tiled tiled_read_open_4_1_256_0 1 8352 0").err,
        "Next: cufence confirm /");
    struct outcome outcome = process_run("cufence report logs | sed -n 's/^  Next: //p' | " SIMULATED "sh");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_contains(outcome.out,
                       "reads up to 384 bytes past the end of argument 0, a buffer of 33,408 bytes");
    ck_assert_contains(outcome.out,
                       "Next: mask the accesses with index < 8,352, or pad the buffer to 33,792 bytes\n");
    ck_assert_contains(outcome.out, "grid (33,1,1), block (32,1,1), launch");
    ck_assert_lacks(outcome.out, "after the end");
    ck_assert_lacks(outcome.out, "was last given");
    ck_assert_int_le(atoi(process_run(SIMULATED "cufence confirm logs | wc -l").out), 20);
    ck_assert_contains(outcome.out, "allocated at  tiled.c:");
    ck_assert_lacks(outcome.out, "Next: cufence confirm");
    ck_assert_contains(outcome.err, "cufence: testing tile shapes\n");
}

START_TEST(a_single_tile_is_told_by_an_empty_size)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = confirming_tiled("", "tiled_read_single_4_1_2048_0 1 1536 0");
    ck_assert_str_eq(json_text_at(finding, "tile_shapes"), "2048");
    ck_assert_contains(confirming_prose(finding), "even with 0 in place of 1,536");
}

START_TEST(what_no_trial_can_tell_is_only_consistent)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = confirming_tiled("", "tiled_read_fixed_4_1_2048_2048 1 1536 0");
    ck_assert_str_eq(json_text_at(finding, "tile_verdict"), "consistent");
    ck_assert_str_eq(json_text_at(finding, "tile_shapes"), "1024, 2048");
    ck_assert_lacks(confirming_prose(finding), "Confirmed: an unmasked");
}

START_TEST(before_the_start)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = _i ? confirming_tiled("", "tiled_write_before_4_1_256_3 1 1024 0")
                         : confirming_tiled("--guard before", "tiled_read_before_4_1_256_3 1 1024 0");
    ck_assert_int_eq(json_number_at(finding, "reach_before"), 12);
    ck_assert_ptr_null(json_at(finding, "reach"));
}

START_TEST(a_fault_from_data_needs_capture)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = confirming_tiled("", "tiled_read_lookup_4_1_256_0 1 1024 0");
    ck_assert_str_eq(json_text_at(finding, "certainty"), "observed");
    ck_assert_contains(confirming_prose(finding), "cufence run --capture=tiled_read_lookup_4_1_256_0 -- ");
    ck_assert_str_eq(process_run("ls; ls logs | grep capture; rm -r logs").out, "logs\n");

    finding =
        confirming_tiled("--capture=tiled_read_lookup_4_1_256_0", "tiled_read_lookup_4_1_256_0 1 1024 0");
    ck_assert_str_eq(json_text_at(finding, "certainty"), "confirmed");
    ck_assert_str_eq(json_text_at(finding, "contents"), "captured");
    ck_assert_int_eq(json_number_at(finding, "reach"), 4);
    ck_assert_contains(confirming_prose(finding),
                       "Element 1 of argument 1, taken as int64, is 1,024; 0 to 1,023 stay inside");
    ck_assert_contains(process_run("cufence report logs | tr -s '\\n ' ' '").out, "They are user data");
    ck_assert_str_eq(process_run("stat -c %%a logs/*.capture-* cufence-report-*").out, "600\n700\n");
    ck_assert_contains(process_run("cat cufence-report-*/REPORT.md").out, "This folder holds user data");
    ck_assert_int_eq(json_number_at(confirming_finding("cufence-report-*"), "reach"), 4);

    process_run("truncate -s -1 logs/*.capture-*");
    ck_assert_contains(confirming_command("--json logs").out, "is cut or damaged; what it lacks was made up");
}

START_TEST(a_bad_index_is_named)
{
    if (!confirming_is_possible())
        return;
    json_t *finding =
        confirming_tiled("--capture tiled", _i == 0   ? "tiled_read_lookup_2_1_256_0 1 1024 0 halves"
                                            : _i == 1 ? "tiled_write_lookup_2_1_256_0 1 1024 0 halves"
                                                      : "tiled_read_lookup_2_1_256_0 1 1024 0 halves far");
    ck_assert_str_eq(json_text_at(finding, "certainty"), "confirmed");
    ck_assert_contains(confirming_prose(finding), "Confirmed: a bad index. Element 1 of argument 1 is 1,0");
    ck_assert_int_eq(json_number_at(finding, "index_argument"), 1);
    ck_assert_int_eq(json_number_at(finding, "index_element"), 1);
    ck_assert_uint_eq(json_array_size(json_at(finding, "arguments")), 1);
    ck_assert_int_eq(json_number_at(finding, "index_value"), _i == 2 ? 1000000000 : 1024);
    ck_assert_int_eq(json_number_at(finding, "index_least"), 0);
    ck_assert_int_eq(json_number_at(finding, "index_most"), 1023);
    ck_assert_uint_eq(json_array_size(json_at(finding, "next")), 1);
    ck_assert_str_eq(json_text_at(finding, "next.0"),
                     "correct the code that fills argument 1, or check its values before this launch");
}

START_TEST(capture_keeps_few_files_and_only_of_its_kernels)
{
    const char *job = "tests/confirm/tiled tiled_read_none_4_1_256_0 1 1024 0 often";
    ck_assert_int_eq(confirming_run("--capture other", job).status, 0);
    ck_assert_str_eq(process_run("ls logs | grep -c capture").out, "0\n");
    ck_assert_int_eq(confirming_run("--capture 'read*256'", job).status, 0);
    ck_assert_str_eq(process_run("ls logs | grep -c capture").out, "9\n"); /* the first, and the last eight */
}

static const struct {
    const char *options, *job, *kind, *certainty, *words;
} others[] = {
    {"", "examples/driver/read_past_end", "out-of-bounds", "confirmed", "results depend on the stray bytes"},
    {"", "examples/driver/misaligned", "misaligned", "confirmed", "reference kernel ran correctly"},
    {"", "tests/confirm/unusual illegal", "illegal-instruction", "confirmed",
     "CUDA_ERROR_ILLEGAL_INSTRUCTION again"},
    {"--align 1", "tests/confirm/unusual odd", "misaligned", "suspected", "more alignment than --align gave"},
    {"", "tests/confirm/unusual struct", "out-of-bounds", "confirmed",
     "writes up to 4 bytes past the end of argument 0"},
    {"", "tests/confirm/unusual table", "out-of-bounds", "observed", "--capture=fill_indirect"},
    {"--capture fill", "tests/confirm/unusual table", "out-of-bounds", "confirmed",
     "4 bytes past the end of a buffer of 4,096"},
    {"", "tests/confirm/unusual both", "out-of-bounds", "confirmed",
     "It also writes past the end of argument 0"},
    {"", "tests/confirm/unusual churn", "out-of-bounds", "confirmed",
     "writes up to 4 bytes past the end of argument 0"},
    {"", "examples/driver/null_pointer", "illegal-address", "observed", "however much padding"},
};

START_TEST(another_job)
{
    if (!confirming_is_possible())
        return;
    confirming_run(others[_i].options, others[_i].job);
    json_t *finding = confirming_finding("logs");
    ck_assert_contains(confirming_prose(finding), others[_i].words);
    ck_assert_str_eq(json_text_at(finding, "kind"), others[_i].kind);
    ck_assert_str_eq(json_text_at(finding, "certainty"), others[_i].certainty);
}

static const struct {
    const char *job, *arguments, *cause;
} refusals[] = {
    {"tests/confirm/tiled tiledncclKernel_read_open_4_1_2048_0 1 1536 0", "logs", "without its peers"},
    {"tests/confirm/tiled tiled_wait_open_4_1_2048_0 1 1536 0", "--time-limit 0.3 logs",
     "did not finish within 0.3 seconds"},
    {"examples/driver/double_free", "logs", "a replay of one launch can show only"},
    {"examples/driver/copy_past_end", "logs", "a copy or memset"},
    {"examples/driver/read_past_end", "--finding 2 logs", "there is no finding 2"},
    {"examples/driver/read_past_end", "--device 5 logs", "cannot open GPU 5"},
    {"examples/driver/read_past_end", "--device one logs", "--device needs a whole number"},
    {"examples/driver/read_past_end", "--out logs logs", "--out needs a new folder"},
    {"examples/driver/read_past_end", "- < logs/*", "only a journal's file holds the launch"},
    {"examples/driver/read_past_end", "\"$ROOT\"/tests/logs/samples/tail-tile.log",
     "only a journal's file holds the launch"},
    {"examples/driver/read_past_end", "\"$ROOT\"/tests/logs/samples/harmless.log", "is not a journal"},
    {"examples/driver/read_past_end", "missing", "cannot read missing"},
    {"examples/driver/read_past_end", "", "confirm needs one path"},
};

START_TEST(a_refusal)
{
    if (!confirming_is_possible())
        return;
    confirming_run("", refusals[_i].job);
    struct outcome outcome = confirming_command(refusals[_i].arguments);
    ck_assert_contains(outcome.err, refusals[_i].cause);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_str_eq(outcome.out, "");
}

static const char *const machines[][2] = {
    {"CUFENCE_SIM_FAIL=cuInit:1:100", "cannot open GPU 0: CUDA_ERROR_NO_DEVICE"},
    {"CUFENCE_SIM_FAIL=cuMemCreate:2:2", "cannot make room for the buffers"},
    {"CUFENCE_SIM_FAIL=cuLaunchKernel:1:715", "the reference kernel fails on GPU 0 too"},
    {"CUFENCE_SIM_FAIL=cuModuleLoadData:2:209", "cannot load the kernel's code"},
    {"CUFENCE_SIM_FAIL=cuLaunchKernelEx:1:701", "the driver will not launch it here"},
    {"CUFENCE_SIM_FAIL=cuMemsetD8:30:2", "cannot set up the buffers"},
};

START_TEST(a_machine_that_cannot_replay_confirms_nothing)
{
    if (!confirming_is_possible())
        return;
    confirming_run("", "examples/driver/read_past_end");
    struct outcome outcome = process_run(SIMULATED "%s cufence confirm logs", machines[_i][0]);
    ck_assert_contains(outcome.err, machines[_i][1]);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_str_eq(outcome.out, "");
}

START_TEST(a_correct_job_has_nothing_to_confirm)
{
    confirming_run("", "examples/driver/read_past_end correct");
    struct outcome outcome = confirming_command("--json logs");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_uint_eq(json_array_size(json_at(process_json(outcome), "findings")), 0);
}

START_TEST(an_exported_preload_does_not_watch_the_replays)
{
    if (!confirming_is_possible())
        return;
    confirming_run("", "examples/driver/read_past_end");
    struct outcome outcome =
        process_run(SIMULATED "LD_PRELOAD=\"$BUILD/lib/libcufence.so\" cufence confirm --json logs");
    ck_assert_int_eq(json_number_at(process_json(outcome), "findings.0.reach"), 4);
    ck_assert_str_eq(process_run("ls | grep -c cufence-logs").out, "0\n");
}

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, an_overrun, 0, sizeof overruns / sizeof *overruns);
    tcase_add_test(tests, the_report_leads_to_advice);
    tcase_add_test(tests, a_single_tile_is_told_by_an_empty_size);
    tcase_add_test(tests, what_no_trial_can_tell_is_only_consistent);
    tcase_add_loop_test(tests, before_the_start, 0, 2);
    tcase_add_test(tests, a_fault_from_data_needs_capture);
    tcase_add_loop_test(tests, a_bad_index_is_named, 0, 3);
    tcase_add_test(tests, capture_keeps_few_files_and_only_of_its_kernels);
    tcase_add_loop_test(tests, another_job, 0, sizeof others / sizeof *others);
    tcase_add_loop_test(tests, a_refusal, 0, sizeof refusals / sizeof *refusals);
    tcase_add_loop_test(tests, a_machine_that_cannot_replay_confirms_nothing, 0,
                        sizeof machines / sizeof *machines);
    tcase_add_test(tests, a_correct_job_has_nothing_to_confirm);
    tcase_add_test(tests, an_exported_preload_does_not_watch_the_replays);
}
