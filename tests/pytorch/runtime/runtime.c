/* The made-up runtime's own state: the primary contexts, and each thread's last error. */
#include "tests/pytorch/runtime/runtime.h"

#include <pthread.h>

enum {
    DEVICE_LIMIT = 16
};

static _Thread_local cudaError_t last_error;

cudaError_t runtime_result(CUresult result)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    const char *name;
    return cuGetErrorName((CUresult)error, &name) == CUDA_SUCCESS ? name : "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text;
    return cuGetErrorString((CUresult)error, &text) == CUDA_SUCCESS ? text : "unrecognized error code";
}

CUresult runtime_primary_context(int device, CUcontext *context)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext retained[DEVICE_LIMIT];
    if (device < 0 || device >= DEVICE_LIMIT)
        return CUDA_ERROR_INVALID_DEVICE;
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&mutex);
    if (!retained[device])
        result = cuInit(0) ?: cuDevicePrimaryCtxRetain(&retained[device], device);
    *context = retained[device];
    pthread_mutex_unlock(&mutex);
    return result;
}

CUresult runtime_enter(void)
{
    CUcontext context;
    if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context)
        return CUDA_SUCCESS;
    return runtime_primary_context(0, &context) ?: cuCtxSetCurrent(context);
}
