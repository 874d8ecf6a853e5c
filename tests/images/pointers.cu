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
    double *parts[2];
};

__global__ void by_plan(int first, Plan plan)
{
    plan.out[first] = plan.epilogue.scale[plan.ids[plan.rows]];
}

extern "C" __global__ void by_name(unsigned char *flags, void *any)
{
    flags[0] = any != nullptr;
}

// The host's stub of a template is a local function.
template <typename T> __global__ void by_template(T plan)
{
    if (plan.ids)
        __trap();
}

void launch_by_template()
{
    by_template<<<1, 1>>>(Sizes{});
}
