/* Unordered work is named beside a fault, and a pinned buffer that changes under a copy is a race. Work that
 * is in order is neither. This runs on both drivers. */
#include <stdlib.h>

#include "tests/jobs/job.h"

#define CHANGED \
    "kind=race; certainty=observed; call~cuMemcpyHtoDAsync; @cuMemcpyHtoDAsync; evidence=changed-source; "

static const struct job_case cases[] = {
    {"races stale_index ordered", SILENT},
    {"races stale_index legacy", SILENT},
    {"races stale_index ordered wild", JOB_FAILED, "kernel.name=gather_word; kind=out-of-bounds"},
    {"races stale_index legacy wild", JOB_FAILED, "kernel.name=gather_word; kind=out-of-bounds"},
    {"races stale_index only_read", JOB_FAILED, "kernel.name=gather_word; kind=out-of-bounds"},
    {"races stale_index asserts ordered", SILENT},
    {"races stale_index asserts ordered wild", JOB_FAILED, "kind=device-assert"},
    {"races stale_index asserts only_read", JOB_FAILED, "kind=device-assert"},
    {"races refilled", JOB_FINDING,
     CHANGED "buffer.size=32768; facts~offset 32,767; allocated@cuMemAllocHost"},
    {"races refilled again", JOB_FINDING, CHANGED "buffer.size=32768"},
    {"races refilled polled", JOB_FINDING, CHANGED "buffer.size=32768"},
    {"races refilled graph", JOB_FINDING, CHANGED "buffer.size=32768"},
    {"races refilled registered", JOB_FINDING, CHANGED "allocated@cuMemHostRegister"},
    {"races refilled large", JOB_FINDING, CHANGED "buffer.size=8388608"},
    {"CUFENCE_EVIDENCE=record races refilled", JOB_FINDING, CHANGED "buffer.size=32768"},
    {"races refilled_late", JOB_FINDING, CHANGED "buffer.size=32768"},
    {"races refilled waited", SILENT},
    {"races refilled same", SILENT},
    {"races refilled beside", SILENT},
    {"races refilled beside polled", SILENT},
    {"races written_in_order", SILENT},
    {"races written_in_order other_stream", SILENT},
    {"races written_in_order kernel", SILENT},
    {"races written_in_order function", SILENT},
    {"races written_in_order graph", SILENT},
    {"races written_in_order word", SILENT},
    {"races gated", SILENT},
    {"races gated kernel", SILENT},
    {"races captured", SILENT},
};

START_TEST(only_a_race_is_called_one)
{
    job_check(&cases[_i]);
}
END_TEST

/* A library is known by its file's name. */
START_TEST(a_closed_librarys_copy_is_not_watched)
{
    process_run("cp $BUILD/tests/jobs/programs/races libcusolver.so.12");
    struct job job = job_run("./libcusolver.so.12 refilled");
    job_assert_silent(&job);
}
END_TEST

START_TEST(a_race_comes_before_the_wild_access_that_it_explains)
{
    struct job job = job_run(_i ? "CUFENCE_EVIDENCE=marks,record races stale_index" : "races stale_index");
    job_assert_ending(&job, JOB_FAILED, 2);
    job_assert_claims(
        &job, json_at(job.report, "findings.0"),
        "kind=race; certainty=suspected; severity=error; kernel.name=gather_word; buffer.size=256; "
        "buffer.argument=0; @LAUNCH(reader; candidates.0.kernel=fill_words");
    job_assert_claims(&job, json_at(job.report, "findings.1"), "kind=out-of-bounds; buffer.size=4096");
    ck_assert_lacks(job.outcome.err, "wrapped");
}
END_TEST

START_TEST(beside_a_small_overrun_it_is_a_warning)
{
    struct job job = job_run("races stale_index near");
    job_assert_ending(&job, JOB_FAILED, 2);
    job_assert_claims(&job, json_at(job.report, "findings.0"), "kind=out-of-bounds; distance=0");
    job_assert_claims(&job, json_at(job.report, "findings.1"),
                      "kind=race; severity=warning; buffer.size=256");
}
END_TEST

/* The assertion's text names the kernel. Without that, either stream's may have failed. */
START_TEST(a_race_is_named_though_the_kernel_that_failed_is_not_known)
{
    struct job job = job_run("races stale_index asserts");
    job_assert_ending(&job, JOB_FAILED, 2);
    job_assert_claims(&job, json_at(job.report, "findings.0"), "kind=race; severity=error");
    job_assert_claims(&job, json_at(job.report, "findings.1"),
                      "kernel.name=assert_below; assertion=index < limit");
    job.report =
        process_json(process_run("LC_ALL=C sed 's/driver output/other matters/' %s | cufence report --json -",
                                 json_text_at(job.report, "findings.0.source")));
    job_assert_claims(&job, json_at(job.report, "findings.0"), "kind=device-assert; certainty=suspected");
    job_assert_claims(&job, json_at(job.report, "findings.1"),
                      "kind=race; severity=warning; kernel.name=assert_below; buffer.size=256; "
                      "candidates.0.kernel=fill_words; notes~may be the one");
}
END_TEST

START_TEST(a_shared_buffer_that_was_itself_overrun_gets_a_note)
{
    struct job job = job_run("culprits among_streams");
    job_assert_finding(&job, JOB_FAILED, "kind=out-of-bounds; notes~A race is also suspected");
}
END_TEST

void suite_fill(TCase *tests)
{
    /* The library's thread compares a source while the job writes it, which is the race that it looks for. */
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0 intercept_memcmp=0", 0);
    tcase_add_loop_test(tests, only_a_race_is_called_one, 0, COUNT(cases));
    tcase_add_loop_test(tests, a_race_comes_before_the_wild_access_that_it_explains, 0, 2);
    tcase_add_test(tests, a_closed_librarys_copy_is_not_watched);
    tcase_add_test(tests, beside_a_small_overrun_it_is_a_warning);
    tcase_add_test(tests, a_race_is_named_though_the_kernel_that_failed_is_not_known);
    tcase_add_test(tests, a_shared_buffer_that_was_itself_overrun_gets_a_note);
}
