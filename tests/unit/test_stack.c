/* Which frames of a made-up stack a report shows. */
#include "tests/support/suite.h"
#include "tools/model/stack.h"
#include "tools/text/text.h"

#define SITE "/env/lib/python3.12/site-packages/"
#define GENERATED "/cache/ab/cabcdefghijklmnopqrstuvwxyz234567abcdefghijklmnopqrs.py"

static struct arena arena;

/* Frames are FILE:FUNCTION, innermost first. A native one has its module and a bar before that. */
static const struct {
    const char *frames, *own, *shown;
} stacks[] = {
    {SITE "torch/nn/functional.py:embedding /job/model.py:forward " SITE
          "torch/nn/modules/module.py:_call_impl /job/train.py:step /job/train.py:main",
     "forward", "forward, step"},
    {SITE "lib/a.py:attend " SITE "lib/u.py:wrapper " SITE "lib/a.py:block " SITE "lib/a.py:model " SITE
          "lib/g.py:generate /job/run.py:main",
     "main", "attend, block, model, main"},
    {"<string>:launcher " GENERATED ":call " SITE "torch/_functorch/aot_autograd.py:forward " SITE
     "torch/_dynamo/eval_frame.py:_fn /job/m.py:compiled /job/m.py:caller",
     "caller", "caller"},
    {SITE "torch/_inductor/runtime/static.py:run <string>:launcher " GENERATED ":call " SITE
          "torch/autograd/function.py:apply",
     "call", "call"},
    {SITE "torch/nn/functional.py:embedding <string>:step <string>:script", "step", "step"},
    {SITE "server/worker.py:execute /usr/lib/python3.12/multiprocessing/spawn.py:spawn_main <string>:script",
     "execute", "execute"},
    {"libdrjit-core.so|:jitc_run libmitsuba.so|:Integrator::render python3.12|:PyEval /job/scene.py:main",
     "main", "Integrator::render, main"},
    {"libtorch_python.so|:launchKernel python3.12|:PyEval other.so|:callback /job/scene.py:main", "main",
     "main"},
    {"job|:cudaLaunchKernel job|/opt/cuda/include/thrust/launch.h:launch "
     "job|/usr/include/c++/12/functional:call job|/src/sort.cu:sort_keys job|/src/main.cu:main",
     "sort_keys", "sort_keys, main"},
};

static struct trace parse(const char *text)
{
    struct trace trace = {0};
    for (char *rest = arena_copy(&arena, text), *word; (word = strsep(&rest, " "));) {
        const char *module = strchr(word, '|') ? strsep(&word, "|") : NULL, *file = strsep(&word, ":");
        frame_list *frames = module ? &trace.native : &trace.python;
        *LIST_ADD(&arena, frames) = (struct frame){*file ? file : NULL, word, .module = module};
    }
    return trace;
}

START_TEST(a_short_stack_has_the_frames_that_mean_something)
{
    struct trace trace = parse(stacks[_i].frames);
    frame_list frames = stack_short(&arena, &trace, 4);
    const char *shown = NULL;
    LIST_EACH (frame, &frames)
        shown = text_join(&arena, shown, frame->function);
    ck_assert_str_eq(shown, stacks[_i].shown);
    ck_assert_str_eq(stack_own_frame(&trace)->function, stacks[_i].own);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_short_stack_has_the_frames_that_mean_something, 0, COUNT(stacks));
}
