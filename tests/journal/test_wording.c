/* The text of reports on recorded journals: what it says, how short it is, and that it reads back. */
#include "tests/journal/sample.h"
#include "tests/process/shell.h"

#define DATA "$ROOT/tests/journal/data/"

static const struct {
    const char *journal, *says[4], *lacks[3];
} texts[] = {
    {"pytorch",
     {"within the first 4 KiB after the end of argument 3, a buffer of 512 bytes of float32\n",
      "in aten::multilabel_margin_loss_forward, from libtorch_cuda.so 2.11.0\n",
      "argument 2, a buffer of 1,024 bytes of int64, was last given to ", "Next: cufence hunt"},
     {"functional.py", "built with"}},
    {"backward-2", {"in the backward operation AdaptiveMaxPool2DBackward0"}, {"graph.py"}},
    {"graph",
     {"captured at   fault_in_graph_replay.py:20", "replayed at   fault_in_graph_replay.py:33",
      "SUMMARY: cufence: out-of-bounds read, look_up, fault_in_graph_replay.py:20\n"},
     {"jit.py"}},
    {"host-pointer",
     {"deform_conv.py:92 in deform_conv2d", "deform_conv_host_pointer.py:14"},
     {"Mixed toolkits"}},
    {"triton", {"Next: cufence confirm"}, {"elements of"}},
    {"triton-tma", {"The kernel uses TMA", "built with CUDA 12.8 for sm_90a"}, {"cufence doctor"}},
    {"compiled",
     {"compiled from compiled_bad_index.py:14", "launched at   compiled_bad_index.py:22"},
     {"<string>", "@torch.compile"}},
    {"forward",
     {"forward at    index_reused_before_backward.py:11",
      "aten::add_ at index_reused_before_backward.py:13\n"},
     {"allocated at"}},
    {"wide-index", {"0 bytes after the end of "}, {"within the first"}},
    {"graph-freed", {"freed at      graph_input_recycled.py:17"}, {"Without cufence"}},
};

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

START_TEST(a_report_is_short_and_in_the_users_terms)
{
    const char *text = process_run("cufence report " DATA "%s", texts[_i].journal).out;
    for (int i = 0; i < COUNT(texts->says) && texts[_i].says[i]; i++)
        ck_assert_contains(text, texts[_i].says[i]);
    for (int i = 0; i < COUNT(texts->lacks) && texts[_i].lacks[i]; i++)
        ck_assert_lacks(text, texts[_i].lacks[i]);
    ck_assert_int_le(count_of(text, "\n") - count_of(strstr(text, "SUMMARY"), "\n"), 19);
    ck_assert_int_eq(count_of(text, "Next:"), 1);
    ck_assert_int_eq(count_of(text, "version "), 1);
}
END_TEST

START_TEST(the_text_reads_back_as_the_same_finding)
{
    static const char *const fields[] = {"kind",        "access",          "distance",
                                         "buffer.size", "buffer.argument", "kernel.grid"};
    process_run("cp " DATA "%s journal; cufence report journal > text", texts[_i].journal);
    json_t *recorded = json_at(shell_report("journal"), "findings.0"), *read = shell_report("text");
    ck_assert_uint_eq(shell_finding_count(read), 1);
    for (int i = 0; i < COUNT(fields); i++) {
        json_t *wanted = json_at(recorded, fields[i]),
               *found = json_at(json_at(read, "findings.0"), fields[i]);
        ck_assert_msg(wanted == found || json_equal(wanted, found), "%s of %s", fields[i], texts[_i].journal);
    }
    ck_assert_str_eq(process_run("cufence report text | grep ^SUMMARY").out,
                     process_run("grep ^SUMMARY text").out);
}
END_TEST

START_TEST(all_frames_are_an_option)
{
    struct outcome all = process_run("%s " DATA "pytorch", _i ? "CUFENCE_FRAMES=all cufence report"
                                                              : "cufence report --frames all");
    ck_assert_contains(all.out, "functional.py:4094 in multilabel_margin_loss");
    ck_assert_contains(all.out, " in multilabel_margin_loss_forward_cuda\n");
    struct outcome wrong = process_run("cufence report --frames al " DATA "pytorch");
    ck_assert_status(wrong, 2);
    ck_assert_contains(wrong.err, "--frames");
}
END_TEST

START_TEST(a_far_page_is_a_range)
{
    const char *text = process_run("cufence report " DATA "stream-race").out,
               *range = strstr(text, "between ");
    ck_assert_contains(range, " and 4,294,938,623 bytes after the end of ");
    ck_assert_contains(range, "between 4,294,934,528 and ");
}
END_TEST

/* The journal's process has two copies of the runtime of CUDA 13. */
START_TEST(only_different_versions_are_mixed_toolkits)
{
    struct outcome mixed = process_run("LC_ALL=C sed -E 's/(libcudart\\.[0-9a-f]+\\.so\\.)13/\\112/g' " DATA
                                       "host-pointer | cufence report -");
    ck_assert_contains(mixed.out, "The runtimes of CUDA 13 and 12 share this process");
}
END_TEST

START_TEST(an_illegal_instruction_without_tma_has_no_word_of_it)
{
    /* The recorded kernel's one TMA load becomes an ordinary one. */
    struct outcome plain = process_run("LC_ALL=C sed 's/\\xb4\\x25\\x00\\x06/\\x81\\x29\\x00\\x06/' " DATA
                                       "triton-tma | cufence report -");
    ck_assert_contains(plain.out, "illegal instruction in kernel copy_tile");
    ck_assert_lacks(plain.out, "TMA");
}
END_TEST

/* Made up: a recorded fault, with its kernel renamed. */
START_TEST(only_a_kernel_of_drjits_gets_its_debug_mode_as_the_next_step)
{
    struct sample sample = sample_load("triton");
    sample_name_kernels(&sample, _i ? "drjit_helper" : "drjit_0123456789abcdef0123456789abcdef");
    process_write("journal", sample.header, sample.size);
    const char *text = process_run("cufence report journal").out;
    ck_assert_contains(text, _i ? "Next: cufence confirm" : "Next: call dr.set_flag(dr.JitFlag.Debug, True)");
    ck_assert_int_eq(count_of(text, "Next:"), 1);
    ck_assert_int_eq(count_of(text, "evaluates late"), !_i);
}
END_TEST

/* Made up: a recorded fault, with the error that a bad peer access shares with bad hardware. */
START_TEST(error_226_is_suspected_and_leaves_the_machine_to_be_checked)
{
    struct sample sample = sample_load("triton");
    ((struct journal_evidence *)sample_records(&sample, SECTION_EVIDENCE))->result = 226;
    process_write("journal", sample.header, sample.size);
    json_t *finding = json_at(process_json(process_run("cufence report --json journal")), "findings.0");
    ck_assert_str_eq(json_text_at(finding, "certainty"), "suspected");
    ck_assert_contains(json_text_at(finding, "next.0"), "cufence doctor");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, error_226_is_suspected_and_leaves_the_machine_to_be_checked);
    tcase_add_loop_test(tests, only_a_kernel_of_drjits_gets_its_debug_mode_as_the_next_step, 0, 2);
    tcase_add_loop_test(tests, a_report_is_short_and_in_the_users_terms, 0, COUNT(texts));
    tcase_add_loop_test(tests, the_text_reads_back_as_the_same_finding, 0, COUNT(texts));
    tcase_add_loop_test(tests, all_frames_are_an_option, 0, 2);
    tcase_add_test(tests, a_far_page_is_a_range);
    tcase_add_test(tests, only_different_versions_are_mixed_toolkits);
    tcase_add_test(tests, an_illegal_instruction_without_tma_has_no_word_of_it);
}
