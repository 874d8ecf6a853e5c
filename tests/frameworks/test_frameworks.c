/* Frameworks on the simulated driver: the Python start-up hook, with made-up packages that have their names,
 * and the real Dr.Jit. */
#include "tests/frameworks/python.h"

START_TEST(the_users_own_start_up_is_kept)
{
    static const char script[] =
        "import os, sys\n"
        "print(sys.path, os.environ['PYTHONPATH'], sys.modules['sitecustomize'].MINE)\n";
    if (!python_can_run())
        return;
    process_run("mkdir own && echo 'MINE = 17' > own/sitecustomize.py");
    struct outcome with = python_run("", "", script);
    struct outcome without = process_run("PYTHONPATH=site-packages:own python3 job.py");
    ck_assert_contains(with.out, " 17\n");
    ck_assert_str_eq(with.out, without.out);
    ck_assert_str_eq(with.err, "");
}
END_TEST

START_TEST(only_an_imported_framework_loads_its_adapter)
{
    static const char script[] = "import importlib.util, sys\n"
                                 "def ours(): return sorted(m for m in sys.modules if 'cufence' in m)\n"
                                 "assert importlib.util.find_spec('torch')\n"
                                 "print(ours())\n"
                                 "import jax\n"
                                 "print(ours())\n";
    if (!python_can_run())
        return;
    struct outcome job = python_run("", "", script);
    ck_assert_str_eq(job.err, "");
    ck_assert_str_eq(job.out, "[]\n['cufence_for_jax', 'cufence_library']\n");
}
END_TEST

static const char SETTINGS[] =
    "import os, cupy, jax\n"
    "print(cupy.cuda.get_allocator()(8), os.getenv('XLA_PYTHON_CLIENT_ALLOCATOR'),\n"
    "      os.getenv('XLA_FLAGS'))\n";

static const struct {
    const char *variables, *options, *expected;
} plans[] = {
    {"", "", "ordered cuda_async --xla_gpu_enable_command_buffer=\n"},
    {"XLA_FLAGS=--mine", "", "ordered cuda_async --mine --xla_gpu_enable_command_buffer=\n"},
    {"XLA_PYTHON_CLIENT_ALLOCATOR=bfc", "", "ordered bfc None\n"},
    {"", "--pools uncached", "plain platform None\n"},
    {"", "--pools keep", "pool None None\n"},
    {"", "--mode record", "pool None None\n"},
};

START_TEST(pools_are_bypassed_unless_the_user_has_chosen)
{
    if (!python_can_run())
        return;
    struct outcome outcome = python_run(plans[_i].variables, plans[_i].options, SETTINGS);
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, plans[_i].expected);
}
END_TEST

START_TEST(cupy_keeps_its_pool_during_a_capture)
{
    if (python_can_run())
        ck_assert_str_eq(
            python_run("", "", "import cupy\ncupy.STREAM.ptr = 1\nprint(cupy.cuda.get_allocator()(8))\n").out,
            "pool\n");
}
END_TEST

START_TEST(sharing_a_tensor_names_the_remedy_only_when_pytorchs_pool_is_off)
{
    static const char script[] = "import torch\n"
                                 "try:\n"
                                 "    print(torch.UntypedStorage()._share_cuda_())\n"
                                 "except RuntimeError as error:\n"
                                 "    print('refused', '--pools keep' in str(error))\n";
    if (!python_can_run())
        return;
    ck_assert_contains(python_run("", "--pools uncached", script).out, "refused True\n");
    ck_assert_contains(python_run("", "--pools keep", script).out, "own\n");
}
END_TEST

START_TEST(torch_compile_loses_its_graphs_only_when_pytorchs_pool_is_off)
{
    static const char script[] = "import sys\n"
                                 "from torch._inductor import cudagraph_trees\n"
                                 "print(cudagraph_trees.cudagraphify_impl('model', []), file=sys.stderr)\n";
    if (!python_can_run())
        return;
    ck_assert_str_eq(python_run("", "--pools uncached", script).err,
                     "cufence: torch.compile runs without CUDA graphs while PyTorch's pool is off; "
                     "--pools keep restores it\nmodel\n");
    ck_assert_str_eq(python_run("", "--pools keep", script).err, "graph of model\n");
}
END_TEST

START_TEST(a_version_that_we_do_not_know_still_runs)
{
    if (!python_can_run())
        return;
    process_write("cupy.py", "WORKS = True\n", strlen("WORKS = True\n"));
    struct outcome outcome =
        python_run("", "", "import cupy\nprint(cupy.WORKS, type(cupy.__loader__).__name__)\n");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.out, "True SourceFileLoader\n");
    ck_assert_contains(outcome.err, "cupy was left as it is");
}
END_TEST

START_TEST(the_real_drjit_selects_a_device_and_allocates)
{
    if (!python_can_run())
        return;
    if (process_run("$ROOT/.deps/venv/bin/python -c 'import drjit'").status != 0) {
        suite_skip("Dr.Jit is not in .deps; tools/scripts/setup.sh lint installs it");
        return;
    }
    struct outcome job =
        process_run("HOME=$PWD LD_LIBRARY_PATH=$BUILD/sim CUFENCE_SIM_DEVICES=8 cufence run -- "
                    "$ROOT/.deps/venv/bin/python $ROOT/tests/frameworks/drjit_devices.py");
    ck_assert_int_eq(job.status, 0);
    ck_assert_str_eq(job.out, "4 5.0\n");
    ck_assert_contains(job.err, "OptiX");
    json_t *report = python_report();
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), 0);
    ck_assert_int_eq(json_number_at(report, "coverage.guarded"), 2);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, the_real_drjit_selects_a_device_and_allocates);
    tcase_add_test(tests, the_users_own_start_up_is_kept);
    tcase_add_test(tests, only_an_imported_framework_loads_its_adapter);
    tcase_add_loop_test(tests, pools_are_bypassed_unless_the_user_has_chosen, 0, COUNT(plans));
    tcase_add_test(tests, cupy_keeps_its_pool_during_a_capture);
    tcase_add_test(tests, sharing_a_tensor_names_the_remedy_only_when_pytorchs_pool_is_off);
    tcase_add_test(tests, torch_compile_loses_its_graphs_only_when_pytorchs_pool_is_off);
    tcase_add_test(tests, a_version_that_we_do_not_know_still_runs);
}
