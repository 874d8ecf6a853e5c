// A made-up bug, with no public report.
// Finding: out-of-bounds read in a kernel of Thrust's, at the line that calls thrust::transform. The lines of
//   Thrust's own headers, through which it is launched, are not shown.
// Without cufence: nothing shows.
// With the argument `correct`: the range ends with the input.
#include <cstdio>
#include <cstring>

#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/transform.h>

int main(int argc, char **argv)
{
    const int count = 1024, taken = argc > 1 && strcmp(argv[1], "correct") == 0 ? count : count + 64;
    float *input, *output, last = 1;
    cudaMalloc(&input, count * sizeof *input);
    cudaMalloc(&output, 2 * count * sizeof *output);
    cudaMemset(input, 0, count * sizeof *input);
    thrust::transform(thrust::cuda::par_nosync, input, input + taken, output, cuda::std::negate<float>());
    cudaError_t status = cudaMemcpy(&last, output + count - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("last value (should be 0): %g\n", -last);
    return status != cudaSuccess;
}
