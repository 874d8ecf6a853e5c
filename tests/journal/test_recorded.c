/* Journals recorded on real GPUs (see README.md), read without the job's binaries or sources. */
#include "tests/process/shell.h"

#define DATA "$ROOT/tests/journal/data/"

static const struct {
    const char *path;
    struct {
        const char *at, *text;
        long long number;
    } facts[9];
} recorded[] = {
    {DATA "pytorch",
     {{"kind", .text = "out-of-bounds"},
      {"access", .text = "write"},
      {"kernel.short_name", .text = "multilabel_margin_loss_forward_kernel"},
      {"kernel.library_version", .text = "2.11.0"},
      {"buffer.size", .number = 512},
      {"buffer.argument", .number = 3},
      {"python.1.line", .number = 16},
      {"python.1.source", .text = "loss = F.multilabel_margin_loss(scores, labels)"}}},
    {DATA "backward",
     {{"access", .text = "atomic"},
      {"kernel.short_name", .text = "atomicadaptivemaxgradinput"},
      {"backward_op", .text = "AdaptiveMaxPool2DBackward0"},
      {"python.3.source", .text = "pooled.sum().backward()"}}},
    {DATA "backward-2",
     {{"access", .text = "atomic"},
      {"backward_op", .text = "AdaptiveMaxPool2DBackward0"},
      {"python.3.source", .text = "pooled.sum().backward()"},
      {"allocated.python.3.line", .number = 14}}},
    {DATA "graph",
     {{"kind", .text = "out-of-bounds"},
      {"kernel.name", .text = "look_up"},
      {"node", .number = 2},
      {"allocated.python.0.line", .number = 24}}},
    {DATA "graph-freed",
     {{"kind", .text = "use-after-free"},
      {"buffer.size", .number = 262144},
      {"freed.python.0.source", .text = "del counter"}}},
    {DATA "graph-pool",
     {{"kind", .text = "out-of-bounds"},
      {"kernel.name", .text = "stage"},
      {"buffer.size", .number = 1024},
      {"node", .number = 1},
      {"captured.python.3.line", .number = 22},
      {"allocated.python.0.line", .number = 21}}},
    {DATA "host-pointer",
     {{"kind", .text = "host-pointer"}, {"kernel.short_name", .text = "ops::deformable_im2col_kernel"}}},
    {DATA "triton",
     {{"kind", .text = "out-of-bounds"},
      {"access", .text = "read"},
      {"kernel.name", .text = "scale_rows"},
      {"buffer.size", .number = 6144},
      {"distance", .number = 0},
      {"allocated.python.0.line", .number = 26}}},
    {DATA "triton-tma",
     {{"kind", .text = "illegal-instruction"},
      {"kernel.name", .text = "copy_tile"},
      {"kernel.line", .number = 16}}},
    {DATA "wide-index",
     {{"kind", .text = "out-of-bounds"},
      {"used_as", .text = "index"},
      {"buffer.size", .number = 2400},
      {"distance", .number = 0}}},
    {DATA "no-address",
     {{"kind", .text = "illegal-address"},
      {"access", .text = "read"},
      {"facts.0", .text = "the address is beyond any that the GPU has: a garbage 64-bit index or pointer"}}},
    {DATA "pinned-race",
     {{"kind", .text = "race"}, {"buffer.size", .number = 16384}, {"python.0.line", .number = 14}}},
    {DATA "named",
     {{"buffer.parameter", .text = "gain"},
      {"buffer.dtype", .text = "float32"},
      {"buffer.shape.0", .number = 1536},
      {"buffer.name", .text = "gain"}}},
    {DATA "compiled",
     {{"compiled_from.0.source", .text = "rows = table[ids]"},
      {"suppress", .text = "device-assert compiled_bad_index.py:14"},
      {"assertion", .text = "index out of bounds: 0 <= tmp4 < 1000"},
      {"arguments.0.buffer.parameter", .text = "in_ptr0"},
      {"arguments.0.buffer.name", .text = "ids"}}},
    {DATA "library",
     {{"operation", .text = "aten::index_select"},
      {"launch", .number = 270},
      {"arguments.1.buffer.name", .text = "model.transformer.wpe.weight"}}},
    {DATA "forward",
     {{"forward.python.0.source", .text = "y = x.index_select(0, picks)"},
      {"arguments.0.last_given.work", .text = "aten::add_"},
      {"arguments.0.last_given.python.0.line", .number = 13}}},
    {DATA "cutlass",
     {{"buffer.parameter", .text = "params.epilogue.thread.op_0.ptr_col"},
      {"buffer.argument_offset", .number = 768},
      {"tiles.0", .number = 128}}},
    {DATA "killed",
     {{"kind", .text = "hang"},
      {"certainty", .text = "suspected"},
      {"kernel.short_name", .text = "wait_for_flag"}}},
    {DATA "four-ranks",
     {{"kind", .text = "out-of-bounds"},
      {"process.rank", .number = 2},
      {"kernel.short_name", .text = "increment"}}},
};

START_TEST(each_gives_its_one_finding)
{
    json_t *report = shell_report(recorded[_i].path), *finding = json_at(report, "findings.0");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert(json_is_false(json_at(report, "partial")));
    for (__typeof__(*recorded->facts) *fact = recorded[_i].facts; fact->at; fact++)
        if (fact->text)
            ck_assert_str_eq(json_text_at(finding, fact->at), fact->text);
        else
            ck_assert_int_eq(json_number_at(finding, fact->at), fact->number);
}
END_TEST

START_TEST(a_race_comes_before_its_fault)
{
    json_t *report = shell_report(DATA "stream-race");
    ck_assert_str_eq(json_text_at(report, "findings.0.kind"), "race");
    ck_assert_int_eq(json_number_at(report, "findings.0.buffer.size"), 128);
    ck_assert_str_eq(json_text_at(report, "findings.1.kind"), "out-of-bounds");
}
END_TEST

START_TEST(a_dump_beside_its_journal_adds_the_thread)
{
    process_run("cp " DATA "dumped . && zstd -d " DATA "dumped.core.zst -o dumped.core");
    json_t *report = shell_report(_i ? "." : "dumped");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_int_eq(json_number_at(report, "findings.0.buffer.size"), 4608);
    ck_assert_int_eq(json_number_at(report, "findings.0.kernel.block.0"), 4);
    ck_assert_int_eq(json_number_at(report, "findings.0.kernel.thread.0"), 128);
    ck_assert_int_eq(json_number_at(report, "findings.0.kernel.line"), 12);
}
END_TEST

START_TEST(a_jobs_log_and_its_journal_make_one_finding)
{
    json_t *report =
        shell_report(_i ? DATA "pytorch.log " DATA "pytorch" : DATA "pytorch " DATA "pytorch.log");
    ck_assert_uint_eq(shell_finding_count(report), 1);
    ck_assert_int_eq(json_number_at(report, "findings.0.buffer.argument"), 3);
    ck_assert_contains(json_text_at(report, "findings.0.citations.0.file"), "pytorch.log");
}
END_TEST

static const char *const inputs[] = {
    "cufence report - <$J",
    "cat $J | cufence report -",
    "cufence report <(cat $J)",
    "{ head -c 3 $J; sleep 0.2; tail -c +4 $J; } | cufence report -",
};

START_TEST(a_journal_may_come_through_a_pipe)
{
    struct outcome report = process_run("J=" DATA "triton; %s", inputs[_i]);
    ck_assert_status(report, 1);
    ck_assert_contains(report.out,
                       "SUMMARY: cufence: out-of-bounds read, scale_rows, triton_unmasked_tail.py:28");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_gives_its_one_finding, 0, COUNT(recorded));
    tcase_add_test(tests, a_race_comes_before_its_fault);
    tcase_add_loop_test(tests, a_dump_beside_its_journal_adds_the_thread, 0, 2);
    tcase_add_loop_test(tests, a_jobs_log_and_its_journal_make_one_finding, 0, 2);
    tcase_add_loop_test(tests, a_journal_may_come_through_a_pipe, 0, COUNT(inputs));
}
