/* Where cufence does not stand behind PyTorch's allocator: by an option, by the job's own choice, or because
 * it does not recognise the build. */
#include "tests/process/shell.h"
#include "tests/pytorch/release.h"

#define ASYNC "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync"
#define OVERRUN "kind=out-of-bounds; kernel.name=fill_words; buffer.size=4096; allocated@victim ="
#define FROM(minor) minor, RELEASE_NEWEST

/* `eager plain` makes six tensors, which fit in one of PyTorch's segments. */
enum checking {
    NOTHING = 0,
    SEGMENT = 1,
    TENSORS = 6
};

static const struct {
    int first_minor, last_minor;
    const char *variables;
    enum checking guarded;
    const char *note; /* NULL if there need be none */
} settings[] = {
    {FROM(1), NULL, TENSORS, NOTE_STOOD_BEHIND},
    {FROM(1), "PYTORCH_CUDA_ALLOC_CONF=backend:native", TENSORS, NOTE_STOOD_BEHIND},
    {FROM(1), "TORCH_NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK=0", TENSORS, NOTE_STOOD_BEHIND},
    {0, 0, NULL, TENSORS, "PyTorch's caching allocator was turned off"},
    {FROM(0), "CUFENCE_POOLS=uncached", TENSORS, "PyTorch's caching allocator was turned off"},
    {FROM(0), "PYTORCH_NO_CUDA_MEMORY_CACHING=1", TENSORS, NULL},
    {FROM(0), ASYNC, TENSORS, NULL},
    {FROM(0), "CUFENCE_POOLS=keep", SEGMENT, "PyTorch kept its own pool"},
    {FROM(0), "CUFENCE_MODE=record", NOTHING, NULL},
};

/* An overrun is found if each tensor is guarded, and else goes as unseen as it does natively. */
static void assert_overrun(const struct release *release, const char *variables, enum checking guarded)
{
    struct job job = release_run(release, (struct release_job){variables, "bugs eager round"});
    if (guarded == TENSORS)
        job_assert_finding(&job, JOB_FAILED, OVERRUN);
    else
        job_assert_silent(&job);
}

START_TEST(a_setting_decides_what_is_guarded)
{
    int row = release_row(_i);
    const char *variables = settings[row].variables, *note = settings[row].note;
    struct job job = release_assert_as_native(release_of(_i), (struct release_job){variables, "eager plain"});
    job_assert_claims(&job, job.report, TEXT("coverage.guarded=%d", settings[row].guarded));
    if (note)
        ck_assert_contains(release_notes(&job), note);
    if (!note || strcmp(note, NOTE_STOOD_BEHIND) != 0)
        ck_assert_lacks(release_notes(&job), NOTE_STOOD_BEHIND);
    assert_overrun(release_of(_i), variables, settings[row].guarded);
}
END_TEST

/* Writes a copy of $library in which the allocator's method `from` has the mangled name and parameters `to`.
 */
#define RENAME(from, to)                                                                              \
    "old=$(nm $library | grep -o '_ZN[^ ]*22NativeCachingAllocator" from "E[^ .]*$' | head -n 1) && " \
    "objcopy --redefine-sym $old=${old%" from "E*}" to " $library libc10_cuda.so"

static const struct {
    const char *preparation, *variables;
} strangers[] = {
    {"strip -o libc10_cuda.so $library", NULL},
    /* A method that cufence must hook is gone, or has other parameters. */
    {RENAME("10raw_delete", "10raw_removeEv"), NULL},
    {RENAME("9raw_alloc", "9raw_allocEmb"), NULL},
    /* A method that cufence does not know takes a pointer, which may be a tensor's. */
    {RENAME("14resetPeakStats", "9pinTensorEPv"), NULL},
    {"true", "LD_PRELOAD=$BUILD/tests/pytorch/libother_preload.so"},
    /* NCCL would be given addresses with no memory behind them. */
    {"true", "TORCH_NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK=1"},
};

static void prepare(const struct release *release, const char *preparation)
{
    struct outcome outcome =
        process_run("library=%s/libc10_cuda.so; %s", release_libraries(release), preparation);
    ck_assert_status(outcome, 0);
}

START_TEST(an_unknown_build_is_left_alone_and_the_report_says_so)
{
    const struct release *release = release_of(_i);
    int row = release_row(_i);
    prepare(release, strangers[row].preparation);
    const char *variables = strangers[row].variables;
    struct job job = release_assert_as_native(release, (struct release_job){variables, "eager tensors"});
    const char *notes = release_notes(&job);
    ck_assert_contains(notes, "tensors inside its pool are unchecked");
    ck_assert_contains(notes, "--pools uncached");
    ck_assert_lacks(notes, NOTE_STOOD_BEHIND);
    assert_overrun(release, variables, SEGMENT);

    /* The advice works. */
    assert_overrun(release,
                   variables ? TEXT("%s CUFENCE_POOLS=uncached", variables) : "CUFENCE_POOLS=uncached",
                   TENSORS);
}
END_TEST

START_TEST(an_unknown_method_without_a_pointer_is_no_obstacle)
{
    prepare(release_of(_i), RENAME("14resetPeakStats", "9warmCacheEa"));
    assert_overrun(release_of(_i), NULL, TENSORS);
}
END_TEST

/* Version 0.1.0 selected the async backend, so the lines that it printed have that backend's frames. */
START_TEST(a_suppression_from_the_async_backend_still_matches)
{
    const char *command = "bugs eager round";
    struct job now = release_run(release_of(_i), (struct release_job){NULL, command}),
               before = release_run(release_of(_i), (struct release_job){ASYNC, command});
    const char *line = json_text_at(before.report, "findings.0.suppress");
    ck_assert_contains(line, "native:");
    ck_assert_str_ne(line, json_text_at(now.report, "findings.0.suppress"));
    process_write("known", line, strlen(line));
    now = release_run(release_of(_i), (struct release_job){"CUFENCE_SUPPRESS=known", command});
    job_assert_silent(&now);
    ck_assert_contains(release_notes(&now), NOTE_STOOD_BEHIND);
}
END_TEST

/* The other tests stand for C++ programs only as long as the build gives the programs these traits. */
START_TEST(the_programs_are_lazily_bound_and_hold_a_copy_of_the_allocator)
{
    const char *linking = process_run("readelf -W --dynamic --relocs $BUILD/tests/pytorch/%s/eager | "
                                      "grep -E 'R_X86_64_COPY|NOW'",
                                      release_of(_i)->version)
                              .out;
    ck_assert_contains(linking, "CUDACachingAllocator9allocatorE");
    ck_assert_lacks(linking, "NOW");
}
END_TEST

void suite_fill(TCase *tests)
{
    release_add_missing(tests);
    for (int row = 0; row < COUNT(settings); row++)
        release_add_test(tests, a_setting_decides_what_is_guarded, row, settings[row].first_minor,
                         settings[row].last_minor);
    for (int row = 0; row < COUNT(strangers); row++)
        release_add_test(tests, an_unknown_build_is_left_alone_and_the_report_says_so, row, FROM(1));
    release_add_test(tests, an_unknown_method_without_a_pointer_is_no_obstacle, 0, FROM(1));
    release_add_test(tests, a_suppression_from_the_async_backend_still_matches, 0, FROM(1));
    release_add_test(tests, the_programs_are_lazily_bound_and_hold_a_copy_of_the_allocator, 0, FROM(1));
}
