/* Each driver-API example gives the report that its comment promises, and its correct twin gives none. */
#include "tests/jobs/job.h"

#define EIGHT "CUFENCE_SIM_DEVICES=8 "

static const struct job_case examples[] = {
    {"write_past_end", JOB_FAILED,
     "kind=out-of-bounds; access=write; kernel.name=fill_words; buffer.size=33280; buffer.argument=0; "
     "distance=0; "
     "tiles~256; @LAUNCH_GRID; allocated@&output; noticed@support_expect_words; noticed_by~cuCtxSynchronize"},
    {"read_past_end", JOB_FAILED,
     "kind=out-of-bounds; access=read; kernel.name=sum_words; buffer.size=4096; buffer.argument=0; "
     "distance=0; "
     "@sum_words; allocated@&input"},
    {"write_in_slack", JOB_FINDING,
     "kind=out-of-bounds; access=write; kernel.name=fill_words; buffer.size=4000; distance=0; reach=4; "
     "evidence=redzone; facts~as index 7; @fill_words; allocated@&output"},
    {"write_before_start", JOB_FINDING,
     "kind=out-of-bounds; access=write; kernel.name=fill_words; buffer.size=4096; distance=-4; length=4; "
     "evidence=redzone; @fill_words; allocated@&targets"},
    {"copy_past_end", JOB_FAILED,
     "kind=out-of-bounds; access=write; call~cuMemcpyHtoD; buffer.size=4000; reach=96; @cuMemcpyHtoD; "
     "allocated@&input"},
    {"wrapped_index", JOB_FAILED,
     "kind=out-of-bounds; access=write; kernel.name=store_indexed; buffer.argument=0; distance=-2147479553; "
     "notes~wrapped 32-bit index; @store_indexed; allocated@&matrix"},
    {"stray_index", JOB_FAILED,
     "kind=out-of-bounds; access=read; kernel.name=gather_word; buffer.size=1000; buffer.argument=0; "
     "distance=0; "
     "@gather_word; allocated@&picks"},
    {"null_pointer", JOB_FAILED,
     "kind=illegal-address; access=write; kernel.name=fill_words; buffer.argument=0; facts~a null pointer; "
     "@fill_words"},
    {"host_pointer", JOB_FAILED, "kind=host-pointer; kernel.name=sum_words; buffer.argument=0; @sum_words"},
    {"misaligned", JOB_FAILED,
     "kind=misaligned; kernel.name=load_word; buffer.size=4096; facts~at offset 6; @load_word; "
     "allocated@&packet"},
    {"failed_assert", JOB_FAILED,
     "kind=device-assert; kernel.name=assert_below; @assert_below; noticed@support_expect_words"},
    {"use_after_free", JOB_FAILED,
     "kind=use-after-free; access=read; kernel.name=sum_words; buffer.size=4096; buffer.argument=0; "
     "@sum_words; "
     "allocated@&input; freed@cuMemFree(input)"},
    {"missing_record_stream", JOB_FAILED,
     "kind=use-after-free; access=read; kernel.name=sum_words; buffer.size=4096; facts~freed on stream; "
     "facts~pending on stream; next~record_stream; @sum_words; allocated@&input; freed@cuMemFreeAsync(input"},
    {"graph_input_freed", JOB_FAILED,
     "kind=use-after-free; access=read; kernel.name=sum_words; buffer.size=4096; @cuGraphLaunch; "
     "captured@sum_words; allocated@&input; freed@cuMemFree(input)"},
    {"double_free", JOB_FAILED,
     "kind=invalid-free; mistake=double; buffer.size=4096; @cuMemFree; freed@cuMemFree"},
    {"interior_free", JOB_FAILED,
     "kind=invalid-free; mistake=interior; buffer.size=4096; facts~offset 1024; @cuMemFree; "
     "allocated@&storage"},
    {"invalid_launch", JOB_FAILED,
     "kind=invalid-launch; kernel.name=fill_words; asked=2048; allowed=1024; @LAUNCH_GRID"},
    {"CUFENCE_LEAKS=on leak", 0,
     "kind=leak; severity=warning; leaked_buffers=3; leaked_bytes=196608; allocated@&workspace"},
    {EIGHT "worker_on_device_zero", JOB_FAILED,
     "kind=wrong-device; kernel.name=fill_words; buffer.argument=0; buffer.device=4; stream_device=0; "
     "notes~a new one starts on GPU 0; selected@support_use_device(job->device); allocated@&job.output"},
    {EIGHT "wrong_device", JOB_FAILED,
     "kind=wrong-device; call~cuMemsetD8Async; buffer.device=0; stream_device=4; notes~it is not enabled; "
     "allocated@cuMemAlloc(&table; selected@cuCtxPushCurrent(owner.context)"},
};

START_TEST(the_bug_is_reported)
{
    struct job job = job_check(&examples[_i]);
    job_assert_claims(&job, json_at(job.report, "findings.0"), "certainty=observed; count=1");
}
END_TEST

START_TEST(the_twin_is_silent)
{
    static const char *const settings[] = {"CUFENCE_LEAKS=on", "CUFENCE_MODE=strict CUFENCE_ALIGN=4",
                                           "CUFENCE_BUDGET=0"};
    struct job jobs[COUNT(settings)] = {0};
    for (int i = 0; i < COUNT(settings); i++)
        jobs[i].command = TEXT("%s %s correct", settings[i], examples[_i].command);
    job_run_all(jobs, COUNT(jobs));
    for (int i = 0; i < COUNT(jobs); i++)
        job_assert_silent(&jobs[i]);
}
END_TEST

static const struct job_case variants[] = {
    {"leak", SILENT},
    {"spin correct", SILENT},
    {"CUFENCE_EXITCODE=9 write_in_slack", 9, "kind=out-of-bounds"},
    {"CUFENCE_SIM_PAGEABLE=on host_pointer", SILENT},
    {"CUFENCE_SIM_FATBINS=off write_in_slack", JOB_FINDING,
     "kernel.name=fill_words; distance=0; reach=4; facts~as index 7"},
    {"CUFENCE_SIM_FATBINS=off CUFENCE_MODE=strict write_before_start", JOB_FINDING,
     "distance=-4; notes~straight after this launch"},
    {"CUFENCE_GUARD=none write_past_end", JOB_FINDING,
     "kernel.name=fill_words; distance=0; reach=512; evidence=redzone"},
    {"CUFENCE_GUARD=before write_before_start", JOB_FAILED,
     "kernel.name=fill_words; distance=-1; evidence=fault-record"},
    {"CUFENCE_ALIGN=16 write_in_slack", JOB_FAILED, "buffer.size=4000; distance=0; evidence=fault-record"},
    {"CUFENCE_MODE=record write_in_slack", SILENT},
    {"CUFENCE_MODE=record double_free", JOB_FAILED, "kind=invalid-free; mistake=double; freed@cuMemFree"},
    {"CUFENCE_MODE=record interior_free", JOB_FAILED, "kind=invalid-free; mistake=interior"},
    {"CUFENCE_EVIDENCE=marks read_past_end", JOB_FAILED,
     "kind=illegal-address; certainty=suspected; kernel.name=sum_words; evidence=marks; address=none; "
     "candidates.0.buffer.argument=0; candidates.0.buffer.size=4096; candidates.1.buffer.argument=3"},
    {"CUFENCE_EVIDENCE=marks use_after_free", JOB_FAILED,
     "kind=use-after-free; certainty=suspected; buffer.argument=0"},
    {"CUFENCE_EVIDENCE=marks host_pointer", JOB_FAILED,
     "kind=host-pointer; certainty=suspected; buffer.argument=0"},
    {"CUFENCE_SIM_FAULT_RECORD=refused graph_input_freed", JOB_FAILED,
     "kind=use-after-free; certainty=suspected; kernel.name=sum_words"},
    {"CUFENCE_SIM_DRIVER_VERSION=11080 read_past_end", JOB_FAILED,
     "kernel.name=sum_words; buffer.argument=0; distance=0"},
    {"CUFENCE_SIM_ABSENT=cuFuncGetName,cuFuncGetParamInfo,cuKernelGetName,cuKernelGetParamInfo,"
     "cuFuncGetModule use_after_free",
     JOB_FAILED, "kind=use-after-free; kernel.name=sum_words; buffer.argument=0"},
    {EIGHT "CUFENCE_SIM_PEERS=none wrong_device", JOB_FAILED,
     "kind=wrong-device; notes~cannot reach each other's memory"},
    {EIGHT "wrong_device bug pool", JOB_FAILED,
     "kind=wrong-device; kernel.name=fill_words; buffer.device=0; stream_device=4; notes~does not cover pool "
     "memory; "
     "next~cuMemPoolSetAccess; allocated@cuMemAllocAsync(&table; "
     "selected@cuCtxPushCurrent(selected.context)"},
    {EIGHT "wrong_device correct pool", SILENT},
    {EIGHT "CUFENCE_MODE=record wrong_device bug pool", JOB_FAILED,
     "kind=wrong-device; buffer.device=0; stream_device=4"},
    {EIGHT "CUFENCE_EVIDENCE=marks wrong_device bug pool", JOB_FAILED,
     "kind=wrong-device; certainty=suspected; buffer.argument=0"},
    {EIGHT "CUDA_VISIBLE_DEVICES=6,3 wrong_device", JOB_FAILED,
     "buffer.device=0; stream_device=1; facts.0~GPU 0 (Simulated GPU;; facts.0~\"6\" in "
     "CUDA_VISIBLE_DEVICES; "
     "facts.1~\"3\" in CUDA_VISIBLE_DEVICES"},
};

START_TEST(options_and_drivers_change_the_report)
{
    job_check(&variants[_i]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_bug_is_reported, 0, COUNT(examples));
    tcase_add_loop_test(tests, the_twin_is_silent, 0, COUNT(examples));
    tcase_add_loop_test(tests, options_and_drivers_change_the_report, 0, COUNT(variants));
}
