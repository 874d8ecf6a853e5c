/* A made-up libnvoptix with the table of ABI 105. Like the real one, it reaches the GPU unseen. A launch
 * fills `width` words, from the address that its parameters start with; a build fills its output, and one
 * word more for each input. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdint.h>

#include "tests/jobs/plugins/optix.h"

int optixQueryFunctionTable(int abi, unsigned count, void *keys, const void **values, void **table,
                            size_t size);

static int run(CUfunction function, CUstream stream, uint64_t address, uint64_t count)
{
    __typeof__(dlsym) *look_up = dlvsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym", "GLIBC_2.2.5");
    __typeof__(cuLaunchKernel) *real = look_up(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel");
    void *parameters[] = {&address, &(uint64_t){0}, &count, &(uint64_t){7}};
    return real(function, 1, 1, 1, 256, 1, 1, 0, stream, parameters, NULL) ? OPTIX_LAUNCH_FAILURE : 0;
}

static int launch(CUfunction fill_indirect, CUstream stream, CUdeviceptr parameters, size_t size,
                  const void *bindings, unsigned width)
{
    (void)size, (void)bindings;
    return run(fill_indirect, stream, parameters, width);
}

static int build(CUfunction fill_words, CUstream stream, const void *options, const void *inputs,
                 unsigned input_count, CUdeviceptr scratch, size_t scratch_size, CUdeviceptr output,
                 size_t output_size)
{
    (void)options, (void)inputs, (void)scratch, (void)scratch_size;
    return run(fill_words, stream, output, output_size / 4 + input_count);
}

int optixQueryFunctionTable(int abi, unsigned count, void *keys, const void **values, void **table,
                            size_t size)
{
    (void)abi, (void)count, (void)keys, (void)values, (void)size;
    table[OPTIX_BUILD] = build;
    table[OPTIX_LAUNCH] = launch;
    return 0;
}
