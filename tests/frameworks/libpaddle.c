/* A made-up libpaddle.so, which reaches the driver in the two ways that Paddle 3.3 does, and is linked with
 * neither. Its static runtime opens libcuda.so.1 and asks cuGetProcAddress for each function at the version
 * of its ABI. Its own loader, used for code compiled at run time, opens libcuda.so and looks up plain names.
 * Each function gives the driver's result. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

CUresult paddle_start(const char *ptx);
CUresult paddle_use_stream(bool side);
CUresult paddle_malloc(CUdeviceptr *made, size_t size);
CUresult paddle_free(CUdeviceptr address);
CUresult paddle_launch(const char *kernel, bool compiled_late, unsigned blocks, uint64_t values[4]);
CUresult paddle_read(void *to, CUdeviceptr from, size_t size);
CUresult paddle_synchronize(void);
CUresult paddle_capture_begin(void);
CUresult paddle_capture_end(CUgraphExec *made);
CUresult paddle_replay(CUgraphExec exec);

static CUstream stream, streams[2];
static CUmodule module;

static void *from_runtime(const char *name, int version)
{
    static __typeof__(cuGetProcAddress_v2) *look_up;
    void *found = NULL;
    if (!look_up) {
        look_up = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
        look_up("", &found, 0, 0, NULL);
        look_up("cuGetProcAddress", (void **)&look_up, 12000, 0, NULL);
    }
    look_up(name, &found, version, 0, NULL);
    return found;
}

static void *from_loader(const char *name)
{
    return dlsym(dlopen("libcuda.so", RTLD_LAZY | RTLD_LOCAL), name);
}

#define RUNTIME(name, version) ((__typeof__(name) *)from_runtime(#name, version))
#define LOADER(name) ((__typeof__(name) *)from_loader(#name))

/* Work goes to a blocking stream of its own. */
CUresult paddle_start(const char *ptx)
{
    CUcontext context = NULL;
    RUNTIME(cuInit, 2000)(0);
    RUNTIME(cuDevicePrimaryCtxRetain, 7000)(&context, 0);
    RUNTIME(cuCtxSetCurrent, 4000)(context);
    CUresult result = paddle_use_stream(false);
    return result ? result : LOADER(cuModuleLoadData)(&module, ptx);
}

/* Or to a second one, which waits for no other. */
CUresult paddle_use_stream(bool side)
{
    CUresult result =
        streams[side] ? CUDA_SUCCESS
                      : RUNTIME(cuStreamCreateWithPriority,
                                5050)(&streams[side], side ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT, 0);
    stream = streams[side];
    return result;
}

/* Allowed during a capture, which freeing is not. */
CUresult paddle_malloc(CUdeviceptr *made, size_t size)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    RUNTIME(cuThreadExchangeStreamCaptureMode, 10010)(&mode);
    CUresult result = RUNTIME(cuMemAlloc, 3020)(made, size);
    RUNTIME(cuThreadExchangeStreamCaptureMode, 10010)(&mode);
    return result;
}

CUresult paddle_free(CUdeviceptr address)
{
    return RUNTIME(cuMemFree, 3020)(address);
}

CUresult paddle_launch(const char *kernel, bool compiled_late, unsigned blocks, uint64_t values[4])
{
    CUfunction function;
    void *parameters[] = {&values[0], &values[1], &values[2], &values[3]};
    __typeof__(cuLaunchKernel) *launch =
        compiled_late ? LOADER(cuLaunchKernel) : RUNTIME(cuLaunchKernel, 4000);
    CUresult result = LOADER(cuModuleGetFunction)(&function, module, kernel);
    return result ? result : launch(function, blocks, 1, 1, 256, 1, 1, 0, stream, parameters, NULL);
}

CUresult paddle_read(void *to, CUdeviceptr from, size_t size)
{
    CUresult result = RUNTIME(cuStreamSynchronize, 2000)(stream);
    return result ? result : RUNTIME(cuMemcpyDtoH, 3020)(to, from, size);
}

CUresult paddle_synchronize(void)
{
    return RUNTIME(cuCtxSynchronize, 2000)();
}

CUresult paddle_capture_begin(void)
{
    return RUNTIME(cuStreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

CUresult paddle_capture_end(CUgraphExec *made)
{
    CUgraph graph;
    CUresult result = RUNTIME(cuStreamEndCapture, 10000)(stream, &graph);
    return result ? result : RUNTIME(cuGraphInstantiateWithFlags, 11040)(made, graph, 0);
}

CUresult paddle_replay(CUgraphExec exec)
{
    return RUNTIME(cuGraphLaunch, 10000)(exec, stream);
}
