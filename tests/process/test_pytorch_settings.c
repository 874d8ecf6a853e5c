/* What a made-up libc10_cuda.so is told when it asks for PyTorch's allocator settings. tests/pytorch has the
 * real ones. */
#include "tests/process/shell.h"

#define OLD JOBS "libc10_cuda.so"
#define UNKNOWN JOBS "unknown/libc10_cuda.so"

/* The answers are PYTORCH_CUDA_ALLOC_CONF, PYTORCH_ALLOC_CONF and PYTORCH_NO_CUDA_MEMORY_CACHING. */
static const struct {
    const char *variables, *library, *answers;
} cases[] = {
    {"", UNKNOWN, "- - -\n"},
    {"PYTORCH_ALLOC_CONF=a:True", UNKNOWN, "- a:True -\n"},
    {"CUFENCE_POOLS=uncached", UNKNOWN, "- - 1\n"},
    {"", OLD, "- - 1\n"},
    {"PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:64", OLD, "max_split_size_mb:64 - 1\n"},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING=0", OLD, "- - 1\n"},
    {"CUFENCE_POOLS=keep", OLD, "- - -\n"},
    {"CUFENCE_MODE=record", OLD, "- - -\n"},
    /* The job's own choice of a backend stands. */
    {"PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync", OLD, "backend:cudaMallocAsync - -\n"},
    {"PYTORCH_CUDA_ALLOC_CONF=backend:native", OLD, "backend:native - -\n"},
    {"PYTORCH_ALLOC_CONF=backend:native", OLD, "- backend:native -\n"},
};

START_TEST(the_answers_may_change_and_the_environment_does_not)
{
    const char *variables = cases[_i].variables;
    struct outcome job = process_run(SIMULATED "unset ${!PYTORCH_*}; %s " PRELOADED JOBS "bystander %s",
                                     variables, cases[_i].library);
    ck_assert_status(job, 0);
    ck_assert_str_eq(job.out, cases[_i].answers);
    ck_assert_int_eq(shell_occurrences(job.err, "PYTORCH_"), shell_occurrences(variables, "PYTORCH_"));
    ck_assert_str_eq(process_run("ls -A").out, "");
}
END_TEST

static const struct {
    const char *pools, *library, *note;
} notes[] = {
    {"replace", OLD, "PyTorch's caching allocator was turned off"},
    {"replace", UNKNOWN, "PyTorch was left alone because"},
    {"uncached", UNKNOWN, "PyTorch's caching allocator was turned off"},
    {"keep", UNKNOWN, "PyTorch kept its own pool"},
};

START_TEST(the_summary_says_what_was_done)
{
    struct outcome job = process_run(SIMULATED "unset ${!PYTORCH_*}; CUFENCE_POOLS=%s LD_PRELOAD=" LIBRARY
                                               ":%s " JOBS "endings && cufence report cufence-logs",
                                     notes[_i].pools, notes[_i].library);
    ck_assert_status(job, 0);
    ck_assert_contains(job.out, notes[_i].note);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_answers_may_change_and_the_environment_does_not, 0, COUNT(cases));
    tcase_add_loop_test(tests, the_summary_says_what_was_done, 0, COUNT(notes));
}
