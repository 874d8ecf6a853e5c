/* Two bugs that pages cannot see, and that cufence hands to compute-sanitizer.
 * Finding, by cufence hunt: illegal address in reverse, a write far outside the block's shared memory.
 * With the argument `race`, and --capture reverse: a race, for want of a barrier.
 * With the argument `correct`, it has neither. */
#include "example.cuh"

__global__ void reverse(float *values, int stride, bool waits)
{
    extern __shared__ float tile[];
    tile[threadIdx.x * stride] = values[threadIdx.x];
    if (waits)
        __syncthreads();
    values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main(int argc, char **argv)
{
    const int count = 256;
    float *values;
    example_check(cudaMalloc(&values, count * sizeof *values));
    example_check(cudaMemset(values, 0, count * sizeof *values));
    reverse<<<1, count, count * sizeof *values>>>(values, argc > 1 ? 1 : count,
                                                  argc == 1 || example_is_correct(argc, argv));
    example_check(cudaDeviceSynchronize());
    if (example_is_correct(argc, argv))
        example_show(values, 0);
    example_check(cudaFree(values));
}
