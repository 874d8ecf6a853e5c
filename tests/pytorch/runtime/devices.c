/* The made-up runtime: devices, and the driver itself. */
#include "tests/pytorch/runtime/runtime.h"

cudaError_t cudaDriverGetVersion(int *version)
{
    return runtime_result(cuDriverGetVersion(version));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status)
{
    return runtime_result(
        cuGetProcAddress(name, function, (int)version, flags, (CUdriverProcAddressQueryResult *)status));
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return runtime_result(cuInit(0) ?: cuDeviceGetCount(count));
}

/* Like the real one, it leaves a thread without a context if it has none. */
cudaError_t cudaGetDevice(int *device)
{
    if (cuCtxGetDevice(device) == CUDA_SUCCESS)
        return cudaSuccess;
    *device = 0;
    return runtime_result(cuInit(0));
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    return runtime_result(runtime_primary_context(device, &context) ?: cuCtxSetCurrent(context));
}

cudaError_t runtime_describe_device(struct cudaDeviceProp *properties, int device)
{
    CUresult result = cuInit(0) ?: cuDeviceGetName(properties->name, sizeof properties->name, device);
    return runtime_result(result ?: cuDeviceTotalMem(&properties->totalGlobalMem, device));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return IN_CONTEXT(cuCtxSynchronize());
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    return runtime_result(cuDeviceCanAccessPeer(can, device, peer));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    CUcontext context;
    return IN_CONTEXT(runtime_primary_context(peer, &context) ?: cuCtxEnablePeerAccess(context, flags));
}
