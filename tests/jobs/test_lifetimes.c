/* Frees, uses after them across streams and graphs, the end of a context, and sharing with another process.
 */
#include "tests/jobs/job.h"

#define PACKED "CUFENCE_BUDGET=0 "

static const struct job_case cases[] = {
    {"lifetimes free_unknown", JOB_FINDING, "kind=invalid-free; mistake=foreign; buffer=none; @cuMemFree"},
    {"lifetimes free_pinned", JOB_FINDING,
     "kind=invalid-free; mistake=foreign; facts~cuMemFreeHost; allocated@cuMemAllocHost"},
    {"lifetimes free_null", SILENT},
    {"lifetimes free_twice_in_order", JOB_FINDING,
     "mistake=double; @EXPECT_RESULT; freed@CHECK(cuMemFreeAsync"},
    {PACKED "lifetimes free_twice_in_order", JOB_FINDING,
     "mistake=double; @EXPECT_RESULT; freed@CHECK(cuMemFreeAsync"},
    {"lifetimes free_managed_twice", JOB_FINDING,
     "mistake=double; allocated@cuMemAllocManaged; freed@CHECK(cuMemFree"},
    {"lifetimes free_interior_in_order", JOB_FINDING,
     "mistake=interior; facts~offset 16 of a buffer of 4,000"},

    {"lifetimes write_after_ordered_free", JOB_FAILED,
     "kind=use-after-free; access=write; kernel.name=fill_words; buffer.argument=0; freed@cuMemFreeAsync"},
    {PACKED "lifetimes write_after_ordered_free", JOB_FINDING,
     "kind=use-after-free; evidence=redzone; kernel.name=fill_words; facts~8 bytes written from offset 40; "
     "freed@cuMemFreeAsync"},
    {"lifetimes write_through_table", JOB_FAILED,
     "kind=use-after-free; kernel.name=fill_indirect; buffer.argument=none; allocated@&stale; "
     "freed@cuMemFree(stale)"},
    {PACKED "lifetimes write_through_table", JOB_FINDING,
     "kind=use-after-free; kernel=none; notes~got its address from memory; allocated@&stale"},
    {"CUFENCE_GUARD=none lifetimes write_through_table", JOB_FINDING,
     "kind=use-after-free; allocated@&stale"},
    {"lifetimes write_on_side_stream", JOB_FAILED,
     "kind=use-after-free; kernel.name=fill_view; buffer.argument=0; facts~with nothing to order the two; "
     "next~record_stream"},
    {PACKED "lifetimes write_on_side_stream", JOB_FINDING,
     "kind=use-after-free; kernel.name=fill_view; facts~with nothing to order the two"},
    {"lifetimes write_on_side_stream correct", SILENT},
    {PACKED "lifetimes write_on_side_stream correct", SILENT},
    {"lifetimes pass_unused_stale_pointers", SILENT},
    {PACKED "lifetimes pass_unused_stale_pointers", SILENT},
    {"lifetimes free_on_unknown_stream", SILENT},
    {"lifetimes free_beside_waiting_stream", SILENT},
    {PACKED "CUFENCE_MODE=strict lifetimes free_beside_waiting_stream", SILENT},

    {"lifetimes end_context", JOB_FINDING, "kind=out-of-bounds; kernel.name=fill_words; reach=4; count=1"},
    {"lifetimes end_context reset", JOB_FINDING,
     "kind=out-of-bounds; kernel.name=fill_words; reach=4; count=1"},
    {"lifetimes end_context correct", SILENT},
    {"lifetimes end_context reset correct", SILENT},
    {PACKED "CUFENCE_SIM_FATBINS=off lifetimes end_context reset correct", SILENT},
    {"CUFENCE_GUARD=none lifetimes end_context correct", SILENT},
    {"CUFENCE_LEAKS=on lifetimes end_context correct", 0, "kind=leak; leaked_buffers=3; leaked_bytes=12000"},

    {"captures free_after_capture counted", SILENT},
    {"captures free_after_capture destroyed counted", SILENT},
    {"captures free_after_capture reset counted", SILENT},

    {PACKED "sharing owner", SILENT},
    {"sharing owner slack", JOB_FINDING, "kind=out-of-bounds; buffer.size=4000; reach=4; allocated@&shared"},
    {"sharing owner overrun", JOB_FAILED,
     "kind=out-of-bounds; kernel.name=fill_words; buffer.size=4000; allocated@cuIpcOpenMemHandle(&shared"},

    {"graphs memset_node correct", SILENT},
    {"graphs memset_node freed", JOB_FAILED,
     "kind=use-after-free; call~memset; buffer.size=4000; @cuGraphLaunch"},
    {"graphs memset_node slack", JOB_FINDING,
     "kind=out-of-bounds; call~memset; buffer.size=4000; reach=4; @cuGraphLaunch"},
    {"graphs freed_before_instantiation", JOB_FAILED,
     "kind=use-after-free; kernel.name=fill_words; captured@fill_words"},
    {"graphs destroyed slack", JOB_FINDING,
     "kind=out-of-bounds; kernel.name=fill_words; captured@fill_words"},
    {PACKED "graphs captured freed", JOB_FINDING,
     "kind=use-after-free; kernel.name=fill_words; notes~A graph keeps the addresses"},
    {"CUFENCE_MODE=strict graphs captured slack", JOB_FINDING,
     "kind=out-of-bounds; kernel.name=fill_words; reach=4"},
};

START_TEST(lifetimes_are_checked)
{
    job_check(&cases[_i]);
}
END_TEST

static const struct {
    const char *how, *origin;
} graphs[] = {
    {"captured", "fill_words"},
    {"built", "cuGraphAddKernelNode"},
    {"nested", "cuGraphInstantiate"},
    {"updated", "fill_words"},
    {"node_set", "cuGraphExecKernelNodeSetParams"},
};

START_TEST(the_right_node_of_a_graph_is_named)
{
    const char *node =
        TEXT("kernel.name=fill_words; buffer.size=4000; buffer.argument=0; @cuGraphLaunch; captured@%s",
             graphs[_i].origin);
    const struct job_case rows[] = {
        {TEXT("graphs %s freed", graphs[_i].how), JOB_FAILED,
         TEXT("kind=use-after-free; freed@cuMemFreeAsync; %s", node)},
        {TEXT("graphs %s overrun", graphs[_i].how), JOB_FAILED,
         TEXT("kind=out-of-bounds; distance=96; %s", node)},
        {TEXT("graphs %s slack", graphs[_i].how), JOB_FINDING, TEXT("kind=out-of-bounds; reach=4; %s", node)},
        {TEXT("graphs %s correct", graphs[_i].how), SILENT},
    };
    for (int i = 0; i < COUNT(rows); i++)
        job_check(&rows[i]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, lifetimes_are_checked, 0, COUNT(cases));
    tcase_add_loop_test(tests, the_right_node_of_a_graph_is_named, 0, COUNT(graphs));
}
