/* The simulated driver by itself, without cufence. */
#include "examples/driver/support.h"
#include "kernels/redzones.h"
#include "tests/sim/inspect.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* ThreadSanitizer would sleep for a second at each exit, because the worker thread is still there. */
#define SIMULATED "TSAN_OPTIONS=atexit_sleep_ms=0 LD_LIBRARY_PATH=$BUILD/sim "

static const char *const machines[] = {
    "CUFENCE_SIM_SEED=1 CUFENCE_SIM_DEVICES=2",
    "CUFENCE_SIM_SEED=2 CUFENCE_SIM_DEVICES=8 CUFENCE_SIM_PEERS=0-4,5-7 CUFENCE_SIM_DELAY_US=0",
    "CUFENCE_SIM_SEED=3 CUFENCE_SIM_DEVICES=8 CUDA_VISIBLE_DEVICES=6,2,3 CUFENCE_SIM_DELAY_US=2000",
};

START_TEST(it_conforms)
{
    struct outcome outcome =
        process_run("%s CUFENCE_SIM_PAGEABLE=%s " SIMULATED "$BUILD/tests/driver/conformance", machines[_i],
                    _i ? "off" : "on");
    ck_assert_msg(outcome.status == 0, "%.2500s\n%.1000s", outcome.out, outcome.err);
    ck_assert_contains(outcome.out, "ok context_peer_access_does_not_cover_pools");
}
END_TEST

START_TEST(conformance_notices_a_missing_fault_record)
{
    struct outcome outcome = process_run(
        "CUFENCE_SIM_FAULT_RECORD=%s " SIMULATED
        "$BUILD/tests/driver/conformance the_record_has_the_page_of_a_read a_trap_is_a_launch_failure",
        _i ? "off" : "refused");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_contains(outcome.out, "FAIL the_record_has_the_page_of_a_read");
    ck_assert_contains(outcome.out, "ok a_trap_is_a_launch_failure");
}
END_TEST

/* What each bug looks like without cufence; NULL for nothing. */
static const struct {
    const char *name, *variant, *symptom;
} examples[] = {
    {"write_past_end", "", NULL},
    {"read_past_end", "", NULL},
    {"write_before_start", "", NULL},
    {"write_in_slack", "", NULL},
    {"use_after_free", "", NULL},
    {"leak", "", NULL},
    {"missing_record_stream", "", "the sum is 5120"},
    {"graph_input_freed", "", "the sum is 5120"},
    {"copy_past_end", "", "INVALID_VALUE"},
    {"double_free", "", "INVALID_VALUE"},
    {"interior_free", "", "INVALID_VALUE"},
    {"invalid_launch", "", "INVALID_VALUE"},
    {"wrong_device", "", "INVALID_VALUE"},
    {"wrong_device", "pool", "ILLEGAL_ADDRESS"},
    {"worker_on_device_zero", "", "ILLEGAL_ADDRESS"},
    {"wrapped_index", "", "ILLEGAL_ADDRESS"},
    {"null_pointer", "", "ILLEGAL_ADDRESS"},
    {"host_pointer", "", "ILLEGAL_ADDRESS"},
    {"misaligned", "", "MISALIGNED_ADDRESS"},
    {"failed_assert", "", "ERROR_ASSERT"},
};

static struct outcome run_example(const char *machine, int index, const char *mode)
{
    return process_run("%s " SIMULATED "$BUILD/examples/driver/%s %s %s", machine, examples[index].name, mode,
                       examples[index].variant);
}

START_TEST(an_example_shows_its_symptom_and_its_twin_none)
{
    for (int machine = 0; machine < COUNT(machines); machine++) {
        struct outcome twin = run_example(machines[machine], _i, "correct");
        ck_assert_str_eq(twin.err, "");
        ck_assert_int_eq(twin.status, 0);
        struct outcome bug = run_example(machines[machine], _i, "bug");
        ck_assert_msg(bug.status == (examples[_i].symptom != NULL), "status %d: %.2000s", bug.status,
                      bug.err);
        if (examples[_i].symptom)
            ck_assert_contains(bug.err, examples[_i].symptom);
    }
}
END_TEST

START_TEST(spin_ends_only_when_correct)
{
    ck_assert_int_eq(process_run(SIMULATED "timeout 1 $BUILD/examples/driver/spin").status, 124);
    ck_assert_int_eq(process_run(SIMULATED "$BUILD/examples/driver/spin correct").status, 0);
}
END_TEST

static const struct {
    const char *setting, *program;
    int status;
    const char *says;
} settings[] = {
    {"", "wrong_device", SUPPORT_SKIPPED, "skipped"},
    {"CUFENCE_SIM_DEVICES=8 CUFENCE_SIM_PEERS=0-3,4-7", "wrong_device bug pool", SUPPORT_SKIPPED,
     "peer access"},
    {"CUDA_VISIBLE_DEVICES=", "leak", 1, "NO_DEVICE"},
    {"CUFENCE_SIM_MEMORY=1G", "wrapped_index correct", 1, "OUT_OF_MEMORY"},
    {"CUFENCE_SIM_ARCH=61", "leak", 1, "INVALID_PTX"},
    {"CUFENCE_SIM_FAIL=cuMemAlloc:3:999", "leak", 1, "UNKNOWN"},
    {"CUFENCE_SIM_ABSENT=cuMemAllocAsync", "missing_record_stream", 1, "NOT_SUPPORTED"},
    {"CUFENCE_SIM_FAIL=cuMemAloc:1:2", "leak", 2, "CUFENCE_SIM_FAIL has \"cuMemAloc:1:2\""},
    {"CUFENCE_SIM_DEVICES=many", "leak", 2, "expected a number from 0 to 16"},
};

START_TEST(a_setting_takes_effect)
{
    struct outcome outcome = process_run("%s " SIMULATED "$BUILD/examples/driver/%s 2>&1",
                                         settings[_i].setting, settings[_i].program);
    ck_assert_contains(outcome.out, settings[_i].says);
    ck_assert_int_eq(outcome.status, settings[_i].status);
}
END_TEST

START_TEST(it_exports_every_entry_point)
{
#define CALL(name) ck_assert_msg(dlsym(RTLD_DEFAULT, #name), "no " #name);
#define HOOK(name, ...) ck_assert_msg(dlsym(RTLD_DEFAULT, #name), "no " #name);
#define HOOK_PT(name, suffix, ...) \
    ck_assert_msg(dlsym(RTLD_DEFAULT, #name) && dlsym(RTLD_DEFAULT, #name #suffix), "no " #name);
#define WATCH HOOK
#define WATCH_PT HOOK_PT
#include "shim/entry_points.h"
}
END_TEST

START_TEST(an_old_driver_lacks_new_functions)
{
    setenv("CUFENCE_SIM_DRIVER_VERSION", "12020", 1);
    support_start(0, NULL);
    void *found;
    size_t offset, size;
    CUdriverProcAddressQueryResult status;
    CHECK(cuGetProcAddress("cuFuncGetParamInfo", &found, 12040, 0, &status));
    ck_assert(!found && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    ck_assert_int_eq(cuFuncGetParamInfo(support_kernel("fill_words"), 0, &offset, &size),
                     CUDA_ERROR_NOT_SUPPORTED);
}
END_TEST

static int failures_in_1000_calls(const char *rules)
{
    int failures = 0, count;
    cufence_sim_fail(rules);
    for (int i = 0; i < 1000; i++)
        failures += cuDeviceGetCount(&count) == CUDA_ERROR_UNKNOWN;
    return failures;
}

START_TEST(calls_fail_by_count_or_by_seeded_chance)
{
    support_start(0, NULL);
    ck_assert_int_eq(failures_in_1000_calls("cuDeviceGetCount:7:999"), 1);
    ck_assert_int_eq(failures_in_1000_calls("cuDeviceGet:1+:999,cuDeviceGetCount:901+:999"), 100);
    int by_chance = failures_in_1000_calls("cuDeviceGetCount:20%:999");
    ck_assert(by_chance > 150 && by_chance < 250);
    ck_assert_int_eq(failures_in_1000_calls("cuDeviceGetCount:20%:999"), by_chance);
    ck_assert_uint_eq(cufence_sim_calls("cuDeviceGetCount"), 4000);
}
END_TEST

/* With the worker kept out by a long delay, the seed alone decides which stream writes last. */
START_TEST(the_seed_shuffles_unordered_work)
{
    setenv("CUFENCE_SIM_DELAY_US", "600000000", 1);
    support_start(0, NULL);
    CUdeviceptr word;
    CUstream streams[2];
    CHECK(cuMemAlloc(&word, 4));
    for (int i = 0; i < 2; i++)
        CHECK(cuStreamCreate(&streams[i], 0));
    uint64_t second_won = 0;
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 2; i++)
            LAUNCH(streams[i], "fill_words", word, 0, 1, i);
        ck_assert_uint_eq(cufence_sim_launches("fill_words"), 2 * round);
        second_won += support_read(word, 4);
    }
    ck_assert(second_won > 25 && second_won < 75);
}
END_TEST

/* The long delay keeps the worker from running the kernel first, however late the query comes. */
START_TEST(a_fault_surfaces_some_calls_later)
{
    setenv("CUFENCE_SIM_DELAY_US", "600000000", 1);
    support_start(0, NULL);
    LAUNCH(NULL, "trap_now", 0);
    ck_assert_int_eq(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    ck_assert_int_eq(cuStreamSynchronize(NULL), CUDA_ERROR_LAUNCH_FAILED);
}
END_TEST

START_TEST(a_fault_reaches_a_job_that_only_polls)
{
    support_start(0, NULL);
    LAUNCH(NULL, "trap_now", 0);
    CUresult result;
    while ((result = cuStreamQuery(NULL)) == CUDA_ERROR_NOT_READY)
        usleep(20000);
    ck_assert_int_eq(result, CUDA_ERROR_LAUNCH_FAILED);
}
END_TEST

START_TEST(many_buffers_come_and_go)
{
    static CUdeviceptr buffers[100000];
    support_start(0, NULL);
    for (int i = 0; i < COUNT(buffers); i++)
        CHECK(cuMemAlloc(&buffers[i], 1 + i % 512));
    for (int i = 0; i < COUNT(buffers); i++) {
        CUdeviceptr start;
        CHECK(cuMemGetAddressRange(&start, NULL, buffers[i] + i % 512));
        support_expect(start, buffers[i], "a buffer's start");
        CHECK(cuMemFree(start));
    }
    ck_assert_uint_eq(cufence_sim_mapped_bytes(), 0);
    ck_assert_uint_eq(cufence_sim_peak_mapped_bytes(), 50 << 20);
}
END_TEST

/* A made-up fatbin: the container's header, and one empty entry of native code. */
static CUresult load_fatbin(CUmodule *module, uint32_t architecture)
{
    uint32_t words[20] = {0xba55ed50, 0x00100001, 64, 0, 2, 64, [11] = architecture};
    return cuModuleLoadData(module, words);
}

START_TEST(fatbins_can_be_refused)
{
    CUmodule module;
    setenv("CUFENCE_SIM_FATBINS", _i ? "on" : "off", 1);
    support_start(0, NULL);
    ck_assert_int_eq(load_fatbin(&module, _i ? 80 : 90), CUDA_ERROR_NO_BINARY_FOR_GPU);
}
END_TEST

static void run_zone(CUfunction kernel, struct redzone_ring *ring, struct redzone zone)
{
    struct redzone_batch batch = {(uintptr_t)ring, 42, {zone}};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, REDZONE_THREADS, 1, 1, 0, NULL, (void *[]){&batch}, NULL));
    CHECK(cuCtxSynchronize());
}

START_TEST(the_redzone_twin_reports_damage_once)
{
    support_start(0, NULL);
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr buffer;
    struct redzone_ring *ring;
    CHECK(load_fatbin(&module, 90));
    CHECK(cuModuleGetFunction(&kernel, module, REDZONE_KERNEL));
    CHECK(cuMemAllocHost((void **)&ring, sizeof *ring));
    CHECK(cuMemAlloc(&buffer, 200000));
    struct redzone zone = {buffer + 3, 150000, REDZONE_PAINT, 5, 6};
    run_zone(kernel, ring, zone);
    ck_assert_uint_eq(support_read(buffer + 70000, 8), redzone_word(buffer + 70000));
    CHECK(cuMemsetD8(buffer + 10, 1, 2));
    CHECK(cuMemsetD8(buffer + 150002, 1, 5));
    zone.action = REDZONE_SCAN;
    run_zone(kernel, ring, zone);
    run_zone(kernel, ring, zone);
    const struct redzone_damage *damage = &ring->entries[0];
    ck_assert(ring->tickets == 1 && damage->ticket == 1 && damage->tag == 42 && damage->zone.buffer == 5);
    ck_assert(damage->first == 7 && damage->last == 149999 && damage->count == 3);
    ck_assert(damage->sample[1] == redzone_byte(buffer + 9) && damage->sample[2] == 1);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, it_conforms, 0, COUNT(machines));
    tcase_add_loop_test(tests, conformance_notices_a_missing_fault_record, 0, 2);
    tcase_add_loop_test(tests, an_example_shows_its_symptom_and_its_twin_none, 0, COUNT(examples));
    tcase_add_test(tests, spin_ends_only_when_correct);
    tcase_add_loop_test(tests, a_setting_takes_effect, 0, COUNT(settings));
    tcase_add_test(tests, it_exports_every_entry_point);
    tcase_add_test(tests, an_old_driver_lacks_new_functions);
    tcase_add_test(tests, calls_fail_by_count_or_by_seeded_chance);
    tcase_add_test(tests, the_seed_shuffles_unordered_work);
    tcase_add_test(tests, a_fault_surfaces_some_calls_later);
    tcase_add_test(tests, a_fault_reaches_a_job_that_only_polls);
    tcase_add_test(tests, many_buffers_come_and_go);
    tcase_add_loop_test(tests, fatbins_can_be_refused, 0, 2);
    tcase_add_test(tests, the_redzone_twin_reports_damage_once);
}
