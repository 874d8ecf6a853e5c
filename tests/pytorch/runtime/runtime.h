/* A made-up CUDA runtime, since NVIDIA's cannot run on the simulated driver. It has what PyTorch's
 * libc10_cuda.so calls, and does it with the driver API. Streams, events and pools are the driver's handles,
 * and the two APIs give their errors the same numbers. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#pragma GCC visibility push(hidden)

/* Keeps an error for cudaGetLastError. */
cudaError_t runtime_result(CUresult result);
/* Starts the driver, and gives a thread that has no context the primary one of device 0. */
CUresult runtime_enter(void);
CUresult runtime_primary_context(int device, CUcontext *context);
/* Fills in only the first members, which CUDA 12 and 13 lay out alike. */
cudaError_t runtime_describe_device(struct cudaDeviceProp *properties, int device);

#pragma GCC visibility pop

/* A driver call that needs a context. */
#define IN_CONTEXT(call) runtime_result(runtime_enter() ?: (call))
