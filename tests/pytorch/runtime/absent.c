/* The made-up runtime: what libc10_cuda.so imports and no scenario calls. Python binds every symbol when it
 * loads a library, so these must exist. They are weak, so that one CUDA version's file may define them. */
#include <stdio.h>
#include <stdlib.h>

#define ABSENT(name)                                                  \
    void name(void);                                                  \
    __attribute__((weak)) void name(void)                             \
    {                                                                 \
        fputs("the made-up CUDA runtime has no " #name "\n", stderr); \
        abort();                                                      \
    }

ABSENT(cudaDeviceGetGraphMemAttribute)
ABSENT(cudaDeviceSetGraphMemAttribute)
ABSENT(cudaEventElapsedTime)
ABSENT(cudaGraphAddEmptyNode)
ABSENT(cudaGraphNodeGetDependencies)
ABSENT(cudaGraphNodeGetType)
ABSENT(cudaIpcGetEventHandle)
ABSENT(cudaIpcOpenEventHandle)
ABSENT(cudaMemPoolSetAccess)
ABSENT(cudaMemcpy)
ABSENT(cudaStreamGetCaptureInfo)
ABSENT(cudaStreamUpdateCaptureDependencies)
