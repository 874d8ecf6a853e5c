/* A made-up Paddle that calls the simulated driver as the real one's source does; and the real CPU wheel, in
 * the Python that CUFENCE_TEST_PADDLE names. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/frameworks/python.h"

static const char COPY[] = "import os, paddle\n"
                           "source = paddle.full(int(os.environ['SOURCE']), 7)\n"
                           "target = paddle.Tensor(4608)\n"
                           "paddle.copy(target, source, 4608, compiled_late='LATE' in os.environ)\n"
                           "print(target.last())\n";

static const struct {
    const char *overrun, *correct;
} routes[] = {{"SOURCE=4096", "SOURCE=4608"}, {"SOURCE=4096 LATE=1", "SOURCE=4608 LATE=1"}};

static void assert_silent(struct outcome job, const char *printed)
{
    ck_assert_msg(job.status == 0, "status %d\n%.3000s", job.status, job.err);
    ck_assert_str_eq(job.out, printed);
    ck_assert_uint_eq(json_array_size(json_at(python_report(), "findings")), 0);
}

static long long line_in_job(json_t *trace)
{
    size_t index;
    json_t *frame;
    json_array_foreach (json_at(trace, "python"), index, frame)
        if (strstr(json_text_at(frame, "file"), "job.py"))
            return json_number_at(frame, "line");
    return 0;
}

START_TEST(an_overrun_is_named)
{
    if (!python_can_run())
        return;
    struct outcome job = python_run(routes[_i].overrun, "", COPY);
    ck_assert_int_eq(job.status, 1);
    ck_assert_contains(job.err, "CUDA error(700)");
    ck_assert_contains(json_dumps(json_at(python_report(), "notes"), 0),
                       "Paddle ran with its system allocator");
    json_t *findings = json_at(python_report(), "findings"), *finding = json_array_get(findings, 0);
    ck_assert_uint_eq(json_array_size(findings), 1);
    ck_assert_str_eq(json_text_at(finding, "kind"), "out-of-bounds");
    ck_assert_str_eq(json_text_at(finding, "access"), "read");
    ck_assert_str_eq(json_text_at(finding, "kernel.name"), "copy_bytes");
    ck_assert_int_eq(json_number_at(finding, "buffer.size"), 4096);
    ck_assert_int_eq(json_number_at(finding, "buffer.argument"), 1);
    ck_assert_int_eq(line_in_job(finding), 4);
    ck_assert_int_eq(line_in_job(json_at(finding, "allocated")), 2);
}
END_TEST

START_TEST(its_twin_is_silent)
{
    if (!python_can_run())
        return;
    assert_silent(python_run(routes[_i].correct, "", COPY), "7\n");
    ck_assert_int_eq(json_number_at(python_report(), "coverage.guarded"), 2);
}
END_TEST

/* Aligned to 512, either size would end at 4,608. */
START_TEST(a_tensor_has_the_slack_of_paddles_pool_and_no_more)
{
    if (!python_can_run())
        return;
    assert_silent(python_run("", "",
                             "import paddle\n"
                             "paddle.copy(paddle.Tensor(4608), paddle.full(4353, 7), 4608)\n"
                             "paddle.synchronize()\n"),
                  "");
    ck_assert_int_eq(python_run("SOURCE=4352", "", COPY).status, 1);
    ck_assert_int_eq(json_number_at(python_report(), "findings.0.buffer.size"), 4352);
}
END_TEST

START_TEST(the_pool_hides_it_and_the_summary_says_so)
{
    if (!python_can_run())
        return;
    struct outcome job = python_run(routes[0].overrun, "--pools keep", COPY);
    ck_assert_int_eq(job.status, 0);
    ck_assert_contains(job.err, "Paddle kept its own pool");
}
END_TEST

static const char MANY_SIZES[] = "import os, sys\n"
                                 "sys.path.insert(0, os.path.abspath('site-packages'))\n"
                                 "import paddle\n"
                                 "first = [paddle.full(300 * n, 7) for n in range(1, 20)]\n"
                                 "second = [paddle.copy(paddle.Tensor(x.size), x, x.size) for x in first]\n"
                                 "third = [paddle.convolve(x) for x in second]\n"
                                 "print(paddle.copy(first[-1], third[-1], first[-1].size).last())\n";

START_TEST(a_pool_that_the_hook_did_not_reach_is_named)
{
    if (!python_can_run())
        return;
    struct outcome job = python_run("", "", MANY_SIZES);
    assert_silent(job, "7\n");
    ck_assert_lacks(job.err, "Paddle kept its own pool");
    job = process_run("LD_LIBRARY_PATH=$BUILD/sim cufence run -- python3 -BI job.py");
    assert_silent(job, "7\n");
    ck_assert_contains(job.err, "Paddle kept its own pool");
}
END_TEST

static const char GRAPH[] = "import paddle\n"
                            "source, early = paddle.full(1000, 7), paddle.full(1000, 1)\n"
                            "graph = paddle.graphs.CUDAGraph()\n"
                            "graph.capture_begin()\n"
                            "del early\n"
                            "result = paddle.convolve(paddle.convolve(source))\n"
                            "graph.capture_end()\n"
                            "for value in 8, 9:\n"
                            "    paddle.copy(source, paddle.full(1000, value), 1000)\n"
                            "    paddle.synchronize()\n"
                            "    others = [paddle.full(1000, 1) for _ in range(40)]\n"
                            "    graph.replay()\n"
                            "    assert all(other.last() == 1 for other in others)\n"
                            "    print(result.last())\n"
                            "print(paddle.base.FLAGS['FLAGS_use_system_allocator'])\n";

START_TEST(a_graph_keeps_its_temporaries_and_workspaces)
{
    if (python_can_run())
        assert_silent(python_run("", _i ? "--mode strict" : "", GRAPH), "8\n9\nTrue\n");
}
END_TEST

START_TEST(memory_is_counted_and_freed_again_after_a_capture)
{
    static const char script[] = "import paddle\n"
                                 "tensor, graph = paddle.full(1001, 7), paddle.graphs.CUDAGraph()\n"
                                 "graph.capture_begin(); graph.capture_end()\n"
                                 "print(paddle.memory_allocated())\n"
                                 "del tensor\n"
                                 "print(paddle.memory_allocated())\n";
    if (python_can_run())
        assert_silent(python_run("", "--leaks on", script), "1001\n0\n");
}
END_TEST

/* Small tensors come first, when guarding them looks affordable. */
START_TEST(a_job_that_fills_95_percent_runs_and_the_summary_counts_what_it_lost)
{
    static const char script[] = "import paddle\n"
                                 "small = [paddle.full(1000, 7) for _ in range(500)]\n"
                                 "large = [paddle.Tensor(int(0.95 * 2**32) // 20) for _ in range(20)]\n"
                                 "print(paddle.full(1000, 8).last(), small[0].last())\n";
    if (!python_can_run())
        return;
    struct outcome job = python_run("CUFENCE_SIM_MEMORY=4G", "", script);
    assert_silent(job, "8 7\n");
    char counted[64];
    long long redzoned = json_number_at(python_report(), "coverage.redzoned");
    snprintf(counted, sizeof counted, " %lld with redzones only", redzoned);
    ck_assert_int_gt(redzoned, 0);
    ck_assert_contains(job.err, counted);
}
END_TEST

/* The kernel ends only once the host has come past the frees. */
START_TEST(a_free_does_not_wait_for_the_device)
{
    static const char script[] = "import ctypes, paddle\n"
                                 "first, flag = paddle.full(1000, 7), ctypes.POINTER(ctypes.c_uint32)()\n"
                                 "ctypes.CDLL('libcuda.so.1').cuMemAllocHost_v2(ctypes.byref(flag), 4)\n"
                                 "flag[0] = 0\n"
                                 "paddle.launch('spin_until', 1, ctypes.addressof(flag.contents))\n"
                                 "result = paddle.convolve(first)\n"
                                 "for _ in range(300):\n"
                                 "    result = paddle.convolve(result)\n"
                                 "flag[0] = 1\n"
                                 "print(result.last())\n";
    if (!python_can_run())
        return;
    assert_silent(python_run("CUFENCE_SIM_MEMORY=1G", "", script), "7\n");
    ck_assert_int_gt(json_number_at(python_report(), "coverage.guarded"), 600);
}
END_TEST

/* Each is correct with Paddle's pool, which orders a block's reuse, and with frees that wait. A loop makes
 * sure that memory is reused. */
static const char *const with_two_streams[] = {
    /* The side stream still has to read a tensor that is freed. */
    "    source, target = paddle.full(4096, value), paddle.Tensor(4096)\n"
    "    paddle.synchronize()\n"
    "    paddle.call('use_stream', True)\n"
    "    paddle.launch('sleep_for', 1, 3)\n"
    "    paddle.copy(target, source, 4096)\n"
    "    paddle.call('use_stream', False)\n"
    "    paddle.launch('do_nothing', 1, 0)\n"
    "    del source\n"
    "    others = [paddle.full(4096, 255) for _ in range(40)]\n",
    /* The side stream gets a new tensor, while the first has yet to write to freed ones. */
    "    paddle.launch('sleep_for', 1, 3)\n"
    "    for _ in range(40):\n"
    "        paddle.full(4096, 255)\n"
    "    paddle.call('use_stream', True)\n"
    "    target = paddle.full(4096, value)\n"
    "    paddle.call('use_stream', False)\n",
};

START_TEST(a_tensors_memory_is_its_own_on_every_stream)
{
    char script[1024];
    snprintf(script, sizeof script,
             "import paddle\nfor value in range(30):\n%s"
             "    paddle.synchronize()\n"
             "    assert target.last() == value\n",
             with_two_streams[_i]);
    if (python_can_run())
        assert_silent(python_run("", "", script), "");
}
END_TEST

START_TEST(use_after_free_and_a_second_free_are_still_found)
{
    char script[256];
    snprintf(script, sizeof script,
             "import paddle\n"
             "first = paddle.full(1000, 7)\n"
             "address = paddle.full(2000, 7).address\n"
             "%s\n"
             "paddle.synchronize()\n",
             _i ? "paddle.call('free', address)" : "paddle.launch('fill_bytes', 1, address, 0, 1, 8)");
    if (!python_can_run())
        return;
    python_run("", "", script);
    ck_assert_str_eq(json_text_at(python_report(), "findings.0.kind"),
                     _i ? "invalid-free" : "use-after-free");
    ck_assert_int_eq(line_in_job(json_at(python_report(), "findings.0.freed")), 3);
}
END_TEST

static const struct {
    const char *variables, *options, *expected;
} choices[] = {
    {"", "", "True None"},
    {"", "--pools uncached", "True None"},
    {"FLAGS_allocator_strategy=auto_growth FLAGS_use_virtual_memory_auto_growth=0", "", "True None"},
    {"FLAGS_use_system_allocator=True", "", "True True"},
    {"FLAGS_use_system_allocator=0", "", "False 0"},
    {"FLAGS_allocator_strategy=naive_best_fit", "", "False None"},
    {"FLAGS_use_cuda_malloc_async_allocator=1", "", "False None"},
    {"FLAGS_use_virtual_memory_auto_growth=true", "", "False None"},
    {"FLAGS_use_cuda_managed_memory=1", "", "False None"},
    {"FLAGS_new_executor_use_cuda_graph=1", "", "False None"},
    {"", "--pools keep", "False None"},
    {"", "--mode record", "False None"},
};

START_TEST(the_users_choice_wins_and_children_inherit_none_of_ours)
{
    static const char script[] = "import os, paddle\n"
                                 "flag = 'FLAGS_use_system_allocator'\n"
                                 "print(paddle.base.core.globals()[flag], os.getenv(flag), end='')\n";
    if (!python_can_run())
        return;
    struct outcome job = python_run(choices[_i].variables, choices[_i].options, script);
    ck_assert_str_eq(job.err, "");
    ck_assert_str_eq(job.out, choices[_i].expected);
}
END_TEST

START_TEST(the_executors_graphs_get_the_pool_back)
{
    static const char script[] =
        "import paddle\n"
        "paddle.base.executor.set_flags({'FLAGS_new_executor_use_cuda_graph': True})\n"
        "print(paddle.base.FLAGS['FLAGS_use_system_allocator'], paddle.full(9, 7).last())\n";
    if (!python_can_run())
        return;
    struct outcome job = python_run("", "", script);
    assert_silent(job, "False 7\n");
    ck_assert_contains(job.err, "went back to its pool");
}
END_TEST

START_TEST(the_real_wheel_has_what_the_hook_relies_on)
{
    if (!python_can_run())
        return;
    if (!getenv("CUFENCE_TEST_PADDLE")) {
        suite_skip("CUFENCE_TEST_PADDLE does not name a Python that has Paddle's CPU wheel");
        return;
    }
    struct outcome job = process_run("HOME=$PWD LD_LIBRARY_PATH=$BUILD/sim cufence run -- "
                                     "$CUFENCE_TEST_PADDLE $ROOT/tests/frameworks/paddle_wheel.py");
    ck_assert_msg(job.status == 0, "%.3000s", job.err);
    ck_assert_lacks(job.err, "left as it is");
    ck_assert_str_eq(job.out, "checked\n");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, an_overrun_is_named, 0, COUNT(routes));
    tcase_add_loop_test(tests, its_twin_is_silent, 0, COUNT(routes));
    tcase_add_test(tests, a_tensor_has_the_slack_of_paddles_pool_and_no_more);
    tcase_add_test(tests, the_pool_hides_it_and_the_summary_says_so);
    tcase_add_test(tests, a_pool_that_the_hook_did_not_reach_is_named);
    tcase_add_loop_test(tests, a_graph_keeps_its_temporaries_and_workspaces, 0, 2);
    tcase_add_test(tests, a_free_does_not_wait_for_the_device);
    tcase_add_loop_test(tests, a_tensors_memory_is_its_own_on_every_stream, 0, COUNT(with_two_streams));
    tcase_add_loop_test(tests, use_after_free_and_a_second_free_are_still_found, 0, 2);
    tcase_add_test(tests, memory_is_counted_and_freed_again_after_a_capture);
    tcase_add_loop_test(tests, the_users_choice_wins_and_children_inherit_none_of_ours, 0, COUNT(choices));
    tcase_add_test(tests, a_job_that_fills_95_percent_runs_and_the_summary_counts_what_it_lost);
    tcase_add_test(tests, the_executors_graphs_get_the_pool_back);
    tcase_add_test(tests, the_real_wheel_has_what_the_hook_relies_on);
}
