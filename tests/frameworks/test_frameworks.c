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
    "print('pool' if type(cupy.get_default_memory_pool()) is cupy.MemoryPool else 'checked',\n"
    "      os.getenv('XLA_PYTHON_CLIENT_ALLOCATOR'), os.getenv('XLA_FLAGS'))\n";

static const struct {
    const char *variables, *options, *expected;
} plans[] = {
    {"", "", "checked cuda_async --xla_gpu_enable_command_buffer=\n"},
    {"XLA_FLAGS=--mine", "", "checked cuda_async --mine --xla_gpu_enable_command_buffer=\n"},
    {"XLA_PYTHON_CLIENT_ALLOCATOR=bfc", "", "checked bfc None\n"},
    {"", "--pools uncached", "checked platform None\n"},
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

START_TEST(a_cupy_array_is_a_buffer_and_its_pool_keeps_the_books)
{
    static const char script[] = "import ctypes, cupy\n"
                                 "pool, driver = cupy.get_default_memory_pool(), ctypes.CDLL(None)\n"
                                 "array = cupy.cuda.get_allocator()(1000)\n"
                                 "address = ctypes.c_uint64(array.ptr)\n"
                                 "print(pool.total_bytes(), array.ptr % 512,\n"
                                 "      driver.cuIpcGetMemHandle(ctypes.create_string_buffer(64), address))\n"
                                 "print(driver.cuMemsetD8_v2(address, 0, ctypes.c_size_t(1001)))\n"
                                 "del array\n"
                                 "print(driver.cuMemGetAddressRange_v2(None, None, address))\n"
                                 "try:\n"
                                 "    pool.malloc(1 << 40)\n"
                                 "except cupy.cuda.memory.OutOfMemoryError as error:\n"
                                 "    print(error.args)\n";
    if (!python_can_run())
        return;
    ck_assert_str_eq(python_run("", "", script).out, "1000 0 0\n1\n500\n(1099511627776, 0, 0)\n");
    json_t *report = python_report();
    ck_assert_int_eq(json_number_at(report, "findings.0.buffer.size"), 1000);
    ck_assert_str_eq(json_text_at(report, "findings.0.suppress"), "out-of-bounds job.py:3");
}
END_TEST

START_TEST(jax_gives_the_limit_that_its_pool_would_have)
{
    static const char script[] = "import ctypes, jax\n"
                                 "ctypes.CDLL(None).cuInit(0)\n"
                                 "print(jax.Device().memory_stats()['bytes_limit'] >> 20)\n";
    if (!python_can_run())
        return;
    ck_assert_str_eq(python_run("CUFENCE_SIM_MEMORY=1G", "", script).out, "768\n");
    ck_assert_str_eq(python_run("CUFENCE_SIM_MEMORY=1G XLA_PYTHON_CLIENT_MEM_FRACTION=.5", "", script).out,
                     "512\n");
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

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, the_users_own_start_up_is_kept);
    tcase_add_test(tests, only_an_imported_framework_loads_its_adapter);
    tcase_add_loop_test(tests, pools_are_bypassed_unless_the_user_has_chosen, 0, COUNT(plans));
    tcase_add_test(tests, a_cupy_array_is_a_buffer_and_its_pool_keeps_the_books);
    tcase_add_test(tests, jax_gives_the_limit_that_its_pool_would_have);
    tcase_add_test(tests, sharing_a_tensor_names_the_remedy_only_when_pytorchs_pool_is_off);
    tcase_add_test(tests, torch_compile_loses_its_graphs_only_when_pytorchs_pool_is_off);
    tcase_add_test(tests, a_version_that_we_do_not_know_still_runs);
}
