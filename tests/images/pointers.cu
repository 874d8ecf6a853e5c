// Kernels whose pointers have names and types only in the debug information.
#include <cuda_fp16.h>

struct Sizes {
    int rows;
    const long long *ids;
};

struct Plan : Sizes {
    struct {
        const float *__restrict__ scale;
    } epilogue;
    __half *out;
};

__global__ void by_plan(int first, Plan plan)
{
    plan.out[first] = plan.epilogue.scale[plan.ids[plan.rows]];
}

extern "C" __global__ void by_name(unsigned char *flags, void *any)
{
    flags[0] = any != nullptr;
}
