/* The names and shapes that a report gets from the job's Python, with a made-up PyTorch. */
#include "tests/frameworks/python.h"
#include "tools/text/text.h"

#define START                                                        \
    "import ctypes, os, sys, threading, torch\n"                     \
    "sys.path.append(os.environ['ROOT'] + '/tests/ship')\n"          \
    "import gpu_job as gpu\n"                                        \
    "def new(): return torch.Tensor(gpu.allocate(1024), (4, 256))\n" \
    "def overrun(address): gpu.fill(address, 1100); gpu.wait()\n"
#define PTX "JOB_PTX=$ROOT/examples/driver/kernels.ptx"

static struct arena arena;

static const struct {
    const char *script, *text;
} jobs[] = {
    {"cache = new(); overrun(cache.address)", "`cache` (argument 0), int32[4, 256], 4,096 bytes"},
    {"def step(scratch): overrun(scratch.address)\nstep(new())", "`scratch` (argument 0), int32[4, 256]"},
    {"class Module: pass\nmodel, layer = Module(), Module()\nlayer._parameters = {'weight': new()}\n"
     "model._modules = {'head': layer}; del "
     "layer\noverrun(model._modules['head']._parameters['weight'].address)",
     "`model.head.weight` (argument 0)"},
    {"class Layer:\n  def step(self): overrun(self.cache.address)\nlayers = [Layer()]; layers[0].cache = "
     "new(); layers[0].step()",
     "`layers[0].cache` (argument 0)"},
    {"caches = {'k': [new(), new()]}; overrun(caches['k'][1].address)", "`caches['k'][1]` (argument 0)"},
    {"base = new(); row = torch.Tensor(base.address, (256,), base); del base; overrun(row.address)",
     "of argument 0, int32[4, 256], 4,096 bytes"},
    {"row = torch.Tensor(gpu.allocate(1024), (256,)); overrun(row.address)",
     "of argument 0, a buffer of 4,096 bytes of int32"},
    {"other = new(); overrun(gpu.allocate(1024))", "of argument 0, a buffer of 4,096 bytes\n"},
    {"globals()['\\x1b[2J'] = t = new(); address = t.address; del t; overrun(address)",
     "of argument 0, int32[4, 256]"},
    {"cache = new()\nclass Trap:\n  def __getattribute__(self, name): os._exit(9)\ntrap = Trap()\n"
     "ring = []; ring.append(ring); overrun(cache.address)",
     "`cache` (argument 0)"},
    /* PyDLL keeps the GIL, which another thread wants too. */
    {"cache = new(); gpu.cuda = ctypes.PyDLL('libcuda.so.1')\n"
     "def spin():\n  while True: pass\nthreading.Thread(target=spin, daemon=True).start()\n"
     "while True: gpu.fill(cache.address, 1100)",
     "`cache` (argument 0)"},
    {"cache = new(); gpu.cuda = ctypes.PyDLL('libcuda.so.1'); overrun(cache.address)",
     "of argument 0, a buffer of"},
};

START_TEST(a_live_tensor_is_described)
{
    if (!python_can_run())
        return;
    struct outcome job = python_run(PTX, "", arena_printf(&arena, START "%s\n", jobs[_i].script));
    ck_assert_int_eq(job.status, 1);
    ck_assert_contains(job.err, jobs[_i].text);
    ck_assert_contains(job.err, "RuntimeError: CUDA error 700");
    ck_assert_lacks(job.err, "will lack");
}
END_TEST

START_TEST(the_json_has_it_too_and_the_job_goes_on)
{
    if (!python_can_run())
        return;
    struct outcome job = python_run(PTX, "",
                                    START "bias = torch.Tensor(gpu.allocate(1000), (10, 100))\n"
                                          "gpu.fill(bias.address, 1001); gpu.wait(); print('went on')\n");
    ck_assert_contains(job.out, "went on\n");
    json_t *buffer = json_at(python_report(), "findings.0.buffer");
    ck_assert_str_eq(json_text_at(buffer, "name"), "bias");
    ck_assert_str_eq(json_text_at(buffer, "dtype"), "int32");
    ck_assert_str_eq(json_dumps(json_at(buffer, "shape"), 0), "[10, 100]");
}
END_TEST

START_TEST(asking_keeps_no_tensor_alive)
{
    if (!python_can_run())
        return;
    struct outcome job =
        python_run(PTX, "",
                   START "import weakref\n"
                         "def step():\n"
                         "    bias = torch.Tensor(gpu.allocate(1000), (1000,)); watch = weakref.ref(bias)\n"
                         "    gpu.fill(bias.address, 1001); gpu.wait(); del bias; print('left:', watch())\n"
                         "step()\n");
    ck_assert_contains(job.err, "`bias` (argument 0)");
    ck_assert_contains(job.out, "left: None\n");
}
END_TEST

START_TEST(inductors_calls_map_to_their_lines)
{
    struct outcome checked =
        process_run("PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$ROOT/interpose/frontends/pytorch "
                    "python3 $ROOT/tests/frameworks/inductor_map.py");
    ck_assert_str_eq(checked.err, "");
    ck_assert_str_eq(checked.out, "\n"
                                  "11\tembedding\t4\tf\t/m.py\n11\tmul,sin\t5\tf\t/m.py\n"
                                  "13\tembedding\t4\tf\t/m.py\n"
                                  "14\tmm\t6\tf\t/m.py\n"
                                  "15\n"
                                  "16\t\t9\tg\t/n.py\n");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_live_tensor_is_described, 0, COUNT(jobs));
    tcase_add_test(tests, the_json_has_it_too_and_the_job_goes_on);
    tcase_add_test(tests, asking_keeps_no_tensor_alive);
    tcase_add_test(tests, inductors_calls_map_to_their_lines);
}
