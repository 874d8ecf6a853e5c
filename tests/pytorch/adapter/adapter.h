/* What the adapter's C++ files share. PYTORCH_MINOR comes from the build. */
#pragma once

#include <c10/cuda/CUDACachingAllocator.h>

#include <cstdio>
#include <cstdlib>

#include "tests/pytorch/adapter/allocator.h"

namespace caching = c10::cuda::CUDACachingAllocator;

inline void *adapter_pointer(CUdeviceptr address)
{
    return reinterpret_cast<void *>(address);
}

inline CUdeviceptr adapter_address(const void *pointer)
{
    return reinterpret_cast<CUdeviceptr>(pointer);
}

[[noreturn]] inline void adapter_lacks(const char *function)
{
    fprintf(stderr, "PyTorch 2.%d has nothing for %s\n", PYTORCH_MINOR, function);
    exit(2);
}
