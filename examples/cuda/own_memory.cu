/* A correct program whose kernel has memory that cufence cannot check.
 * No finding; the summary lists two __device__ arrays and malloc in kernels. */
#include "example.cuh"

__device__ float weights[4] = {1, 2, 3, 4}, history[64], result;

__global__ void weigh(int index)
{
    float *scratch = static_cast<float *>(malloc(sizeof *scratch));
    *scratch = history[index] = weights[index];
    result = *static_cast<volatile float *>(scratch);
    free(scratch);
}

int main()
{
    float *address;
    weigh<<<1, 1>>>(2);
    example_check(cudaGetSymbolAddress(reinterpret_cast<void **>(&address), result));
    example_show(address, 3);
}
