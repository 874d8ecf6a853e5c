/* Each sample, and what its report must hold. */
#include <stdbool.h>
#include <stdlib.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/arena.h"

/* A claim is "path=text", "path~part of the text", or "path" for something that must be absent. Paths start
 * at the first finding, or with a slash at the report. */
static const struct {
    const char *sample;
    size_t findings;
    const char *claims[10];
} samples[] = {
    {"recorded-pytorch-cublas-status",
     1,
     {"kind=library-error", "call=cublasCreate", "status=CUBLAS_STATUS_INTERNAL_ERROR", "python.2.line=12",
      "notes~earlier one"}},
    {"recorded-pytorch-illegal-instruction",
     1,
     {"kind=illegal-instruction", "error=715", "python", "noticed.python.1.source=torch.cuda.synchronize()",
      "notes~only noticed", "citations.0.line=7", "next.0=cufence run -- <the job's command>"}},
    {"recorded-sanitizer-read",
     1,
     {"kind=out-of-bounds", "access=read", "kernel.name=scale_rows", "kernel.line=16", "buffer.size=6144",
      "distance=1536", "tiles.0=1024", "python.3.line=23", "facts~1985 more"}},
    {"recorded-xid",
     6,
     {"kind=illegal-address", "access=read", "address=0x7f13e4e00000", "process.pid=625",
      "/findings.1.address", "/findings.1.also_in.0.pid=668", "/findings.2.access=write",
      "/findings.3.kind=misaligned", "/findings.5.process.pid=785"}},
    {"old-build",
     1,
     {"kind=illegal-instruction", "notes~Suspected: an old build. CUDA 11.8", "process.gpu_model=H20",
      "noticed.python.1.line=61"}},
    {"vendor-kernel",
     1,
     {"kind=illegal-instruction", "kernel.name~sm90_xmma_dgrad", "kernel.library~libcudnn",
      "kernel.library_version=9.3.0", "facts~CUDNN_STATUS_EXECUTION_FAILED", "noticed.python.0.line=6"}},
    {"thrust",
     1,
     {"kind=illegal-address", "noticed_by=copy_if", "call", "kernel", "notes~mixes two toolkits",
      "citations.2.role=echo"}},
    {"tail-tile",
     1,
     {"kind=out-of-bounds", "kernel.short_name=cutlass::device_kernel<GemmUniversal>", "distance=0",
      "reach=132", "tiles.1=256", "kernel.thread.0=320", "count=2", "citations.0.line=7",
      "facts~threads (320,0,0) to (352,0,0)"}},
    {"drjit", 1, {"kind=wrong-device", "certainty=suspected", "notes~selects device 4", "native.0.line=322"}},
    {"recorded-drjit-debug",
     5,
     {"kind=out-of-bounds", "access=read", "call=drjit.gather", "index=602015", "elements=600000", "count=3",
      "python.0.line=8", "/findings.1.access=write", "/findings.2.python.0.line=15",
      "/findings.4.call=drjit.Local.read"}},
    {"drjit-abort", 1, {"kind=illegal-address", "noticed.python.0.function=draw", "notes~set_device"}},
    {"assertion",
     1,
     {"kind=device-assert", "kernel.name=indexSelectLargeIndex", "assertion=srcIndex < srcSelectDimSize",
      "count=2", "facts~blocks (12,0,0) to (15,0,0)", "noticed.python.0.line=88", "error=710"}},
    {"assertion-windows", 1, {"kind=device-assert", "kernel.line=78", "kernel.name"}},
    {"ranks",
     1,
     {"kind=misaligned", "process.rank=2", "also_in.0.rank=3",
      "noticed.python.0.source=scaler.step(optimizer)", "/victims.0.rank=1", "/victims.1.rank=0",
      "/victims.2"}},
    {"timeout-wrapped", 1, {"kind=hang", "process.rank=3"}},
    {"native-stack",
     1,
     {"kind=launch-failure", "noticed.native.0.function=TensorImpl::~TensorImpl",
      "noticed.native.1.offset=0x643a72"}},
    {"paddle",
     1,
     {"kind=library-error", "status=CUBLAS_STATUS_EXECUTION_FAILED", "call=conv2d", "python.0.line=19",
      "native.0.function=phi::ConvCudnnKernel"}},
    {"paddle-old", 1, {"kind=library-error", "call=conv2d", "native.0.line=288"}},
    {"status-in-a-path", 1, {"kind=library-error", "call"}},
    {"cub", 1, {"kind=invalid-launch", "native.0.line=412"}},
    {"triton", 1, {"kind=invalid-launch", "process.pid=3014", "python.0.source=gate_kernel[grid](values)"}},
    {"cupy", 1, {"kind=out-of-memory", "python.1.line=33"}},
    {"jax", 1, {"kind=illegal-address", "citations.0.line=2", "noticed_by=the launch of fusion_7", "kernel"}},
    {"out-of-memory", 1, {"kind=out-of-memory", "process.gpu=1", "facts~2.00 GiB", "notes~not a memory bug"}},
    {"incompatible",
     1,
     {"kind=no-kernel-image", "certainty=observed", "kernel.built_for.2=sm_90", "notes~needs CUDA 12.8",
      "next.0~cufence inspect"}},
    {"ipython",
     1,
     {"kind=illegal-instruction", "noticed.python.0.line=93", "noticed.python.0.source=average.mul_(beta)"}},
    {"ipython-cell", 1, {"noticed.python.0.line=2", "noticed.python.0.source=out.cpu()"}},
    {"rich",
     1,
     {"kind=device-assert", "noticed.python.0.function=step", "noticed.python.0.source=loss.backward()"}},
    {"pytest", 1, {"kind=misaligned", "noticed.python.0.line=21"}},
    {"sanitizer-shared",
     1,
     {"kind=out-of-bounds", "kernel.name=matmul_kernel", "kernel.line=223", "space=shared",
      "facts~shared memory"}},
    {"sanitizer-null",
     1,
     {"kind=illegal-address", "kernel.name=fill(float*, int)", "buffer", "notes~null pointer"}},
    {"sanitizer-before",
     1,
     {"kind=out-of-bounds", "access=write", "distance=-4", "tiles", "kernel.short_name=step",
      "native.0.line=41"}},
    {"sanitizer-scalar", 1, {"kind=out-of-bounds", "distance=84", "address", "tiles"}},
    {"sanitizer-misaligned", 1, {"kind=misaligned", "address=0x7f0000000004", "distance"}},
    {"gdb",
     1,
     {"kind=illegal-address", "kernel.short_name=blur", "kernel.line=14", "kernel.grid.1=64",
      "kernel.thread.0=32", "process.gpu=1", "pc=0x5ff3bb8"}},
    {"xid-hardware", 1, {"kind=hardware", "xid=79", "citations.1.role=echo", "next.0=cufence doctor"}},
    {"xid-nonfatal", 2, {"kind=illegal-address", "/findings.1.xid=145", "/findings.1.severity=warning"}},
    {"xid-ecc", 1, {"kind=hardware", "xid=48", "citations.1.role=echo"}},
    {"xid-earlier", 1, {"kind=hardware", "xid=149"}},
    {"cufence",
     1,
     {"kind=out-of-bounds", "kernel.name=scale_rows", "buffer.argument=1", "buffer.size=33408", "distance=0",
      "tiles.0=256", "python.0.line=88", "allocated.python.0.function=__init__", "process.rank=3",
      "next.0~cufence report"}},
    {"harmless", 0, {"/notes~harmless.log:10 shows an exception that is not the GPU's"}},
    {"nccl", 1, {"kind=library-error", "call=NCCL", "error=1", "process.rank=7"}},
    {"memcheck",
     2,
     {"kind=out-of-bounds", "kernel.short_name=track", "native.0.function=cuLaunchKernel",
      "native.1.module=walk", "/findings.1.severity=warning"}},
    {"cudnn-warning", 1, {"severity=warning"}},
    {"torch-async-oom", 1, {"kind=out-of-memory", "python.0.line=88"}},
    {"tensor-map-number-only",
     1,
     {"kind=illegal-address", "error=700", "certainty=suspected", "noticed.python.0.line=73"}},
    {"racecheck",
     1,
     {"kind=race", "kernel.short_name=sum_tiles", "kernel.file=tiles.cu", "kernel.line=31",
      "severity=error"}},
    {"racecheck-hazard",
     1,
     {"kind=race", "severity=warning", "kernel.line=44", "kernel.block.0=3", "facts~Read Thread (32,0,0)"}},
    {"initcheck",
     1,
     {"kind=uninitialized", "kernel.short_name=add_rows", "kernel.line=12", "next.0~cufence hunt"}},
    {"initcheck-copy",
     1,
     {"kind=uninitialized", "certainty=suspected", "call=cudaMemcpy", "native.0.line=40"}},
    {"synccheck",
     1,
     {"kind=barrier-error", "kernel.short_name=blur", "kernel.line=42", "native.0.module=libcuda.so.1",
      "native.1.line=80", "error=719"}},
    {"cycles-queue", 1, {"kind=illegal-address", "certainty=suspected", "citations.0.line=2"}},
    {"julia-bounds", 1, {"kind=device-assert", "kernel.thread.0=65", "kernel.block.0=9", "kernel.line=22"}},
    {"tensorflow-redzone", 1, {"kind=out-of-bounds", "access=write", "kernel.library=cuDNN"}},
    {"physx-number-only", 1, {"kind=illegal-address", "error=700", "noticed_by=cuEventRecord"}},
    {"deepep-timeout", 1, {"kind=hang", "count=2"}},
    {"deepspeed-gemm", 1, {"kind=library-error", "status=CUBLAS_STATUS_EXECUTION_FAILED"}},
    {"paddle-wrong-arch",
     1,
     {"kind=no-kernel-image", "severity=warning", "kernel.built_for.2=sm_86", "notes~may still run"}},
    {"peer-access-226", 1, {"kind=illegal-address", "certainty=suspected", "notes~So does a hardware error"}},
    {"xid-peer",
     1,
     {"kind=illegal-address", "certainty=suspected", "xid=137", "error=226", "citations.2.role=echo"}},
    {"xid-firmware-then-timeout",
     1,
     {"kind=hardware", "xid=38", "citations.1.role=echo", "citations.1.line=2"}},
    {"xid-mig",
     2,
     {"kind=illegal-address", "facts~MIG instance 5", "/findings.1.xid=94",
      "/findings.1.certainty=suspected"}},
    {"capture-invalidated",
     1,
     {"kind=failed-capture", "python", "noticed.python.1.line=120", "notes~an earlier call"}},
    {"onnx-second-gpu",
     1,
     {"kind=illegal-address", "process.gpu=1", "notes~Suspected: the wrong device", "facts~cudaMemcpyAsync"}},
    {"onnx-bad-ordinal", 1, {"kind=wrong-device", "notes~does not show why"}},
    {"sanitizer-no-offset",
     1,
     {"kind=out-of-bounds", "kernel.name=copy_tile", "kernel.file=tile_copy.h", "kernel.line=88",
      "kernel.offset"}},
    {"sanitizer-not-a-tile", 1, {"kind=out-of-bounds", "tiles"}},
    {"sanitizer-last-block", 1, {"kind=out-of-bounds", "tiles.0=256", "tiles.1"}},
    {"sanitizer-wrapped",
     1,
     {"kind=out-of-bounds", "notes~wrapped 32-bit index", "notes~2^32 elements of 2 bytes"}},
    {"sanitizer-before-allocation",
     1,
     {"kind=race", "facts~before its stream-ordered allocation", "next.0~wait for the stream"}},
    {"sanitizer-unknown-record", 1, {"kind=launch-failure", "kernel.line=99", "facts~column 32"}},
    {"cupy-pyx-frame", 1, {"kind=illegal-address", "citations.1.line=2"}},
    {"windows-path", 1, {"kind=library-error", "python.0.line=140"}},
    {"refused-free", 1, {"kind=invalid-free", "severity=error", "call=cudaFree", "citations.1.role=echo"}},
};

static void check_claim(json_t *report, const char *sample, const char *claim)
{
    struct arena arena = {0};
    int length = (int)strcspn(claim, "=~");
    json_t *value = json_at(report, *claim == '/' ? arena_printf(&arena, "%.*s", length - 1, claim + 1)
                                                  : arena_printf(&arena, "findings.0.%.*s", length, claim));
    char *dumped = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    const char *text = json_is_string(value) ? json_string_value(value) : dumped,
               *wanted = claim + length + 1;
    bool holds = !claim[length] ? !text
                                : text && (claim[length] == '=' ? strcmp(text, wanted) == 0
                                                                : strstr(text, wanted) != NULL);
    ck_assert_msg(holds, "%s: wanted %s, got %.900s", sample, claim, text ? text : "nothing");
    free(dumped);
    arena_release(&arena);
}

START_TEST(a_sample_is_diagnosed)
{
    struct outcome outcome =
        process_run("cufence report --json $ROOT/tests/logs/samples/%s.log", samples[_i].sample);
    json_t *report = process_json(outcome);
    size_t findings = json_array_size(json_at(report, "findings"));
    ck_assert_msg(findings == samples[_i].findings, "%s: %zu findings", samples[_i].sample, findings);
    for (size_t i = 0; i < sizeof samples->claims / sizeof *samples->claims && samples[_i].claims[i]; i++)
        check_claim(report, samples[_i].sample, samples[_i].claims[i]);
    ck_assert_int_eq(outcome.status, strstr(outcome.out, "\"severity\": \"error\"") != NULL);
    ck_assert_lacks(outcome.out, "confirmed");
}
END_TEST

START_TEST(each_citation_quotes_the_line_that_it_names)
{
    json_t *finding, *citation;
    size_t i, j;
    json_t *report = process_json(
        process_run("cufence report --json $ROOT/tests/logs/samples/%s.log", samples[_i].sample));
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), samples[_i].findings);
    json_array_foreach (json_at(report, "findings"), i, finding) {
        ck_assert_str_eq(json_text_at(finding, "citations.0.role"), "cause");
        json_array_foreach (json_at(finding, "citations"), j, citation)
            ck_assert_contains(process_run("sed -n %lldp '%s'", json_number_at(citation, "line"),
                                           json_text_at(citation, "file"))
                                   .out,
                               json_text_at(citation, "text"));
    }
}
END_TEST

START_TEST(a_printed_report_reads_back_as_the_same_failure)
{
    const char *sample = samples[_i].sample;
    json_t *first =
        process_json(process_run("cufence report --json $ROOT/tests/logs/samples/%s.log", sample));
    json_t *second = process_json(
        process_run("cufence report $ROOT/tests/logs/samples/%s.log | cufence report --json -", sample));
    ck_assert_uint_eq(json_array_size(json_at(second, "findings")), samples[_i].findings);
    static const char *const paths[] = {"findings.0.kind",        "findings.0.access",
                                        "findings.0.certainty",   "findings.0.severity",
                                        "findings.0.call",        "findings.0.kernel.short_name",
                                        "findings.0.process.rank"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        json_t *before = json_at(first, paths[i]), *after = json_at(second, paths[i]);
        ck_assert_msg(before == after || json_equal(before, after), "%s: %s differs", sample, paths[i]);
    }
}
END_TEST

START_TEST(a_warning_of_drjits_without_a_line_says_how_to_get_one)
{
    const char *sample = "recorded-drjit-debug";
    json_t *report = process_json(
        process_run("sed 's/(render.*//' $ROOT/tests/logs/samples/%s.log | cufence report --json -", sample));
    ck_assert_uint_eq(json_array_size(json_at(report, "findings")), 4);
    check_claim(report, sample, "python");
    check_claim(report, sample, "next.0~into a function");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_warning_of_drjits_without_a_line_says_how_to_get_one);
    int count = sizeof samples / sizeof *samples;
    tcase_add_loop_test(tests, a_sample_is_diagnosed, 0, count);
    tcase_add_loop_test(tests, each_citation_quotes_the_line_that_it_names, 0, count);
    tcase_add_loop_test(tests, a_printed_report_reads_back_as_the_same_failure, 0, count);
}
