/* Learning about kernels without a trace: no error in the driver's log, and no read of an image that is gone.
 */
#include "tests/jobs/job.h"

/* ThreadSanitizer leaves too few addresses for the heap's first try at its reservation. */
static const char *driver_log(void)
{
#ifdef __SANITIZE_THREAD__
    return process_run("grep -v cuMemAddressReserve driver.log").out;
#else
    return process_run("cat driver.log").out;
#endif
}

#define LOGGED "CUDA_LOG_FILE=driver.log "
#define COUNTS "CUFENCE_SIM_DRIVER_VERSION=13020 "
#define NO_QUERIES "CUFENCE_SIM_DRIVER_VERSION=12020 "
#define SAMPLE " <$ROOT/tests/images/data/"
#define OVERRUN "kind=out-of-bounds; kernel.name=fill_bytes; buffer.argument=0; reach=1"

static const char *const ways[] = {
    "module",        "library",        "library function",        "library graph", "module_of_library",
    "listed_module", "listed_library", "listed_library function", "overwritten",   "unmapped"};

static void assert_quiet(const char *command)
{
    struct job job = job_run(TEXT(LOGGED "%s", command));
    job_assert_silent(&job);
    ck_assert_str_eq(driver_log(), "");
}

START_TEST(a_correct_job_leaves_the_log_empty)
{
    assert_quiet(TEXT("code %s correct", ways[_i]));
    assert_quiet(TEXT(COUNTS "code %s correct", ways[_i]));
}
END_TEST

START_TEST(the_arguments_are_known_however_they_were_counted)
{
    job_check(&(struct job_case){TEXT("code %s", ways[_i]), JOB_FINDING, OVERRUN});
    job_check(&(struct job_case){TEXT(LOGGED "code %s", ways[_i]), JOB_FINDING, OVERRUN});
    job_check(&(struct job_case){TEXT(COUNTS "code %s", ways[_i]), JOB_FINDING, OVERRUN});
}
END_TEST

static const char *const others[] = {
    "code binary" SAMPLE "sm_90a.cubin",
    "code binary" SAMPLE "plain.fatbin",
    "code binary" SAMPLE "zstd.fatbin",
    "CUFENCE_SIM_ARCH=80 code binary" SAMPLE "lz4.fatbin",
    "CUFENCE_MODE=strict code library graph correct",
    "CUFENCE_SIM_DEVICES=2 wrong_device correct",
    "missing_record_stream correct",
    "graph_input_freed correct",
    "copy_past_end correct",
    "host_pointer correct",
    "CUFENCE_SIM_TEARDOWN=on destructors before_init keep",
};

START_TEST(so_do_other_images_and_jobs)
{
    assert_quiet(others[_i]);
}
END_TEST

START_TEST(a_handle_of_unknown_origin_is_probed)
{
    job_check(&(struct job_case){LOGGED "code unseen", JOB_FINDING, OVERRUN});
    ck_assert_str_eq(driver_log(), "Returning 400 from cuKernelGetName\n");
}
END_TEST

START_TEST(only_such_a_handle_has_its_name_checked_at_each_launch)
{
    job_check(&(struct job_case){"code relaunched", SILENT});
}
END_TEST

static const struct job_case vanished[] = {
    {"code closed_plugin correct", SILENT},
    {LOGGED "code closed_plugin correct", SILENT},
    {NO_QUERIES "code closed_plugin correct", SILENT},
    {NO_QUERIES "code closed_plugin replaced correct", SILENT},
    {"code closed_plugin", JOB_FINDING, OVERRUN},
    {"code closed_plugin used replaced", JOB_FINDING, OVERRUN},
    {NO_QUERIES "code overwritten", JOB_FINDING, OVERRUN},
    {NO_QUERIES "code unmapped", JOB_FINDING, OVERRUN},
};

START_TEST(an_image_may_go_once_it_is_loaded)
{
    process_run("cp $BUILD/tests/jobs/programs/*image.so .");
    struct job job = job_run_checked(vanished[_i].command);
    if (vanished[_i].claims)
        job_assert_finding(&job, vanished[_i].status, vanished[_i].claims);
    else
        job_assert_silent(&job);
    ck_assert_str_eq(process_run("grep -rl 'u64 g' *.logs").out, "");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_correct_job_leaves_the_log_empty, 0, COUNT(ways));
    tcase_add_loop_test(tests, the_arguments_are_known_however_they_were_counted, 0, COUNT(ways));
    tcase_add_loop_test(tests, so_do_other_images_and_jobs, 0, COUNT(others));
    tcase_add_test(tests, a_handle_of_unknown_origin_is_probed);
    tcase_add_test(tests, only_such_a_handle_has_its_name_checked_at_each_launch);
    tcase_add_loop_test(tests, an_image_may_go_once_it_is_loaded, 0, COUNT(vanished));
}
