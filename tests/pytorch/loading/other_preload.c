/* Another tool's preloaded library, which wants to see PyTorch's segments. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>

cudaError_t cudaMalloc(void **made, size_t size)
{
    printf("the other preload is asked for %zu bytes\n", size);
    __typeof__(cudaMalloc) *next = (__typeof__(cudaMalloc) *)dlsym(RTLD_NEXT, "cudaMalloc");
    return next(made, size);
}
