/* Lines in no known format, and the pairs of messages that must make one finding. All are made up. */
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/text.h"

#define TRACEBACK "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\n"
#define HIT(error, call) "========= Program hit " error " on CUDA API call to " call ".\n"
#define XID(number) "NVRM: Xid (PCI:0000:3b:00): " number ", \n"

static json_t *report_on(const char *log)
{
    process_write("log", log, strlen(log));
    return process_json(process_run("cufence report --json log"));
}

/* Each log gives one finding: "severity certainty kind". */
static const char *const failures[][2] = {
    {"Error invoking kernel: Invalid error code (700)", "error suspected illegal-address"},
    {"Syncing the GPU solver failed! 716", "error suspected misaligned"},
    {"Error: Failed to set up the TMA descriptor 715", "error suspected illegal-instruction"},
    {"cuCtxSynchronize returned 719", "error suspected launch-failure"},
    {"ERROR: cuStreamSynchronize() 999", "error suspected library-error"},
    {"Cuda driver error 2 in call at file 'device.h' in line 700", "error suspected out-of-memory"},
    {"cudaMemcpy(a, b, 4, kind) failed with error 77", "error suspected illegal-address"},
    {"{\"level\": \"error\", \"msg\": \"gpu sync\", \"detail\": \"cuda error_code=700\"}",
     "error suspected illegal-address"},
    {"ILLEGAL_ADDRESS in cuMemAlloc(&pointer, size)", "error suspected illegal-address"},
    {"Misaligned address in CUDA queue, device: 0", "error suspected misaligned"},
    {"Invalid value in cuMemFree(pointer)", "error suspected invalid-free"},
    {"Launch failed in CUDA queue synchronize", "error suspected launch-failure"},
    {"System is out of GPU memory", "error suspected out-of-memory"},
    {"failed to allocate CUDA0 buffer of size 4096", "error suspected out-of-memory"},
    {"MemoryError: std::bad_alloc: RMM failure at pool.hpp:31", "error suspected out-of-memory"},
    {"cudaStreamSynchronize(stream) failed", "error suspected library-error"},
    {"cuBLAS API failed with status 15", "error suspected library-error"},
    {"RuntimeError: the cuDNN convolution ran into an error", "error suspected library-error"},
    {"No handle for GPU0000:3B:00.0: GPU is lost", "error suspected hardware"},
    {"NCCL all-reduce timed out on rank 3", "error suspected hang"},
    {"RuntimeError: CUDA error: invalid argument", "error suspected invalid-launch"},
    {"========= ERROR SUMMARY: 12 errors", "error suspected library-error"},
    {"CUDA OOM, retrying with a batch of 8", "warning suspected out-of-memory"},
    {"failed call to cuInit: UNKNOWN ERROR (303)", "warning suspected library-error"},
    {"cuda_host_malloc: failed to allocate 1024 MiB of pinned memory: out of memory",
     "warning observed out-of-memory"},
    {XID("250"), "warning suspected hardware"},
    {XID("176"), "warning observed hardware"},
    {XID("74, NVLink: non-fatal error on link 3"), "warning observed hardware"},
    {"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32", "warning observed hardware"},
    {"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30", "error observed hardware"},

    {"========= by thread (0,0,0) in block (0,0,0)\n========= Address 0x7f0000000000 is out of bounds",
     "error observed out-of-bounds"},
    {XID("120") XID("119") XID("109"), "error observed hardware"},
    {XID("94") XID("48") "CUDA error: cudaErrorContained", "error observed hardware"},
    {"CUDA kernel launch failed\nCUDA error: misaligned address", "error observed misaligned"},
    {"CUDA error: unspecified launch failure\nCUDA error: misaligned address", "error observed misaligned"},
    {"Illegal address in CUDA queue\nCUDA error: cudaErrorIllegalAddress", "error observed illegal-address"},
    {"NVL sender timeout, channel: 1\nCUDA error: unspecified launch failure", "error suspected hang"},
    {"NVL sender timeout, channel: 1\nCUDA error: misaligned address", "error observed misaligned"},
    {"Error: CUBLAS_STATUS_NOT_INITIALIZED\nCUDA error: cudaErrorStreamCaptureInvalidated",
     "error observed library-error"},
    {HIT("cudaErrorInvalidValue (error 1)", "cudaFree")
         HIT("cudaErrorInvalidValue (error 1)", "cudaGetLastError"),
     "error observed invalid-free"},
    {"========= Malloc/Free error encountered : Double free\n" HIT("cudaErrorLaunchFailure (error 719)",
                                                                   "cudaDeviceSynchronize"),
     "error observed invalid-free"},
};

START_TEST(a_failure_in_any_words_is_one_finding)
{
    struct arena arena = {0};
    json_t *findings = json_at(report_on(failures[_i][0]), "findings");
    ck_assert_msg(json_array_size(findings) == 1, "%zu findings in: %s", json_array_size(findings),
                  failures[_i][0]);
    ck_assert_str_eq(arena_printf(&arena, "%s %s %s", json_text_at(findings, "0.severity"),
                                  json_text_at(findings, "0.certainty"), json_text_at(findings, "0.kind")),
                     failures[_i][1]);
    arena_release(&arena);
}
END_TEST

static const char *const ordinary[] = {
    "step 716 loss 0.700 device=cuda:0 error 0.719",
    "GPU 0 step 700 val error 700.5",
    "epoch 3: GPU error rate 700",
    "CUDA kernel took 700 us, max error: 719",
    "cuBLAS max error 13",
    "CUDA error: 3.2e-05",
    "cudaMemcpy took 3 ms, checksum error 1",
    "GPU sum returned 700",
    "GPU tests failed: 700 of 900",
    "Failed to save a checkpoint on the GPU at step: 700",
    "GPU job 716 failed",
    "GPU worker failed with exit code 719",
    "ERROR: the request to the GPU backend failed with status 400",
    "CUDA graphs take memory on each GPU. If you run out of memory, lower the utilization",
    "If you get `CUDA error: invalid device function`, check the paths",
    "Reducing the batch to avoid GPU out of memory",
    "No illegal memory access on GPU 0",
    "GPU out of memory: 0",
    "tests/test_cuda.py::test_illegal_address PASSED",
    "run.sh: line 5: 1234 Illegal instruction     (core dumped) python train_gpu.py",
    "Illegal instruction python train.py --use-cuda",
    "Out of memory: Killed process 7 (gpu_train)",
    "node7:80:80 [0] NCCL INFO NCCL_IB_TIMEOUT set by environment to 22.",
    "Initializing NCCL with timeout 1800",
    "kernel: python[700]: segfault at 0 ip 00007f error 4 in libcuda.so.1",
    "Seagate Barracuda error 719",
    "gpu01 sshd: error code 700",
    "IndexError: index 700 is out of bounds for dimension 0 with size 5 on cuda:0",
    "ERROR: Kernel failed to start, restarting the notebook's GPU runtime",
    "kernel.cu(700): error: identifier \"x\" is undefined",
    "cudaDeviceEnablePeerAccess failed: peer access is already enabled",
    HIT("cudaErrorNotReady (error 600)", "cudaEventQuery") "========= ERROR SUMMARY: 1 error",
    "========= Unused __global__ memory in allocation 0x7f00\n========= ERROR SUMMARY: 1 error",
    "========= Error: Device not supported.\n========= ERROR SUMMARY: 1 error",
    "================= Misaligned labels =================",
};

START_TEST(an_ordinary_line_is_no_finding)
{
    json_t *findings = json_at(report_on(ordinary[_i]), "findings");
    ck_assert_msg(json_is_array(findings) && !json_array_size(findings), "accused: %s", ordinary[_i]);
}
END_TEST

static const char *const exceptions[][2] = {
    {TRACEBACK "KeyError: 'labels'", "is not the GPU's"},
    {TRACEBACK "OSError: [Errno 28] No space left on device", "is not the GPU's"},
    {TRACEBACK "RuntimeError: the allocator's pool is corrupt", "may be the GPU's"},
    {TRACEBACK "Exception: Error downloading array: Invalid error code (700)", "may be the GPU's"},
    {TRACEBACK "RuntimeError: a step went wrong:\nthe GPU did not answer", "may be the GPU's"},
    {"  File \"torch/cuda/streams.py\", line 9, in wait\n    g()\nAssertionError", "may be the GPU's"},
};

START_TEST(an_exception_is_the_hosts_only_if_nothing_in_it_speaks_of_a_gpu)
{
    ck_assert_contains(json_text_at(report_on(exceptions[_i][0]), "notes.0"), exceptions[_i][1]);
}
END_TEST

START_TEST(the_closest_lines_are_quoted_only_when_nothing_is_found)
{
    struct arena arena = {0};
    const char *log =
        "download failed\nERROR: the GPU solver 1 gave up\nWARNING: upload failed\nparse error\n"
        "ERROR: the GPU solver 2 gave up\nSegmentation fault\nstep 9 val_error=0.2\n"
        "step 9 on the GPU: error=None failed: 0\n";
    json_t *notes = json_at(report_on(log), "notes");
    ck_assert_uint_eq(json_array_size(notes), 3);
    ck_assert_str_eq(json_text_at(notes, "0"), "log:4 came close: parse error");
    ck_assert_str_eq(json_text_at(notes, "1"), "log:5 came close: the GPU solver 2 gave up");
    ck_assert_str_eq(json_text_at(notes, "2"), "log:6 came close: Segmentation fault");
    notes = json_at(report_on(arena_printf(&arena, "%sCUDA error: misaligned address", log)), "notes");
    ck_assert_uint_eq(json_array_size(notes), 0);
    arena_release(&arena);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_failure_in_any_words_is_one_finding, 0, sizeof failures / sizeof *failures);
    tcase_add_loop_test(tests, an_ordinary_line_is_no_finding, 0, sizeof ordinary / sizeof *ordinary);
    tcase_add_loop_test(tests, an_exception_is_the_hosts_only_if_nothing_in_it_speaks_of_a_gpu, 0,
                        sizeof exceptions / sizeof *exceptions);
    tcase_add_test(tests, the_closest_lines_are_quoted_only_when_nothing_is_found);
}
