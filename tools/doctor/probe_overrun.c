#include "tools/doctor/gpu.h"
#include "tools/doctor/probe.h"

enum {
    WORDS = 1024,
    INNOCENT_THREADS = 32
};

/* base[first + thread] = value, where thread < count. The simulated driver knows it by name. */
static const char PTX[] = ".version 6.3\n"
                          ".target sm_50\n"
                          ".address_size 64\n"
                          ".visible .entry " PROBE_KERNEL "(.param .u64 p_base, .param .u64 p_first,\n"
                          "    .param .u64 p_count, .param .u32 p_value)\n"
                          "{\n"
                          "    .reg .u64 base, first, count, index;\n"
                          "    .reg .u32 value, thread;\n"
                          "    .reg .pred wanted;\n"
                          "    ld.param.u64 base, [p_base];\n"
                          "    ld.param.u64 first, [p_first];\n"
                          "    ld.param.u64 count, [p_count];\n"
                          "    ld.param.u32 value, [p_value];\n"
                          "    mov.u32 thread, %tid.x;\n"
                          "    cvt.u64.u32 index, thread;\n"
                          "    setp.lt.u64 wanted, index, count;\n"
                          "    add.u64 index, index, first;\n"
                          "    mad.lo.u64 base, index, 4, base;\n"
                          "    @wanted st.global.u32 [base], value;\n"
                          "    ret;\n"
                          "}\n";

static bool store(CUfunction kernel, unsigned threads, CUdeviceptr buffer, uint64_t index)
{
    void *parameters[] = {&buffer, &index, &(uint64_t){1}, &(uint32_t){7}};
    return GPU_TRY(cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, NULL, parameters, NULL));
}

/* The overrun lies between two correct launches, with no wait, so only progress marks can single it out. */
void probe_overrun(int device)
{
    CUmodule module;
    CUfunction kernel = NULL;
    CUdeviceptr buffer = 0;
    if (!probe_step("ready", gpu_enter(device) && GPU_TRY(cuModuleLoadData(&module, PTX)) &&
                                 GPU_TRY(cuModuleGetFunction(&kernel, module, PROBE_KERNEL)) &&
                                 GPU_TRY(cuMemAlloc_v2(&buffer, WORDS * sizeof(uint32_t)))))
        return;
    probe_emit("address", json_integer((json_int_t)(buffer + WORDS * sizeof(uint32_t))));
    probe_step("survived", store(kernel, INNOCENT_THREADS, buffer, WORDS - 1) &&
                               store(kernel, PROBE_CULPRIT_THREADS, buffer, WORDS) &&
                               store(kernel, INNOCENT_THREADS, buffer, 0) && GPU_TRY(cuCtxSynchronize()));
}
