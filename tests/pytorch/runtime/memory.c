/* The made-up runtime: allocating, copying and sharing memory. */
#include <string.h>

#include "tests/pytorch/runtime/runtime.h"

/* The driver refuses a size of 0, and the runtime gives a null pointer. */
cudaError_t cudaMalloc(void **made, size_t size)
{
    *made = NULL;
    return IN_CONTEXT(size ? cuMemAlloc((CUdeviceptr *)made, size) : CUDA_SUCCESS);
}

cudaError_t cudaFree(void *address)
{
    return IN_CONTEXT(cuMemFree((CUdeviceptr)address));
}

cudaError_t cudaMallocAsync(void **made, size_t size, cudaStream_t stream)
{
    return IN_CONTEXT(cuMemAllocAsync((CUdeviceptr *)made, size, stream));
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream)
{
    return IN_CONTEXT(cuMemFreeAsync((CUdeviceptr)address, stream));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    return IN_CONTEXT(cuMemGetInfo(available, total));
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
    return IN_CONTEXT(cuDeviceGetDefaultMemPool(pool, device));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return IN_CONTEXT(cuMemPoolGetAttribute(pool, (CUmemPool_attribute)attribute, value));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return IN_CONTEXT(cuMemPoolSetAttribute(pool, (CUmemPool_attribute)attribute, value));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep)
{
    return IN_CONTEXT(cuMemPoolTrimTo(pool, keep));
}

/* The driver tells the direction from the addresses. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)kind;
    return IN_CONTEXT(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
                                cudaStream_t stream)
{
    CUcontext to_context, from_context;
    CUresult result = runtime_primary_context(to_device, &to_context)
                          ?: runtime_primary_context(from_device, &from_context);
    if (result != CUDA_SUCCESS)
        return runtime_result(result);
    return IN_CONTEXT(
        cuMemcpyPeerAsync((CUdeviceptr)to, to_context, (CUdeviceptr)from, from_context, size, stream));
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *address)
{
    return IN_CONTEXT(cuIpcGetMemHandle((CUipcMemHandle *)handle, (CUdeviceptr)address));
}

cudaError_t cudaIpcOpenMemHandle(void **opened, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle same;
    memcpy(&same, &handle, sizeof same);
    return IN_CONTEXT(cuIpcOpenMemHandle((CUdeviceptr *)opened, same, flags));
}

cudaError_t cudaIpcCloseMemHandle(void *address)
{
    return IN_CONTEXT(cuIpcCloseMemHandle((CUdeviceptr)address));
}
