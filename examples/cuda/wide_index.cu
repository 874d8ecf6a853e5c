/* An off-by-one read of an array of 64-bit indices. What lies there gives an address that no GPU has.
 * Finding: out-of-bounds read in pick_one, just past the 2,400-byte picks. */
#include "example.cuh"

__global__ void pick_one(const long long *picks, const float *values, float *picked, int which)
{
    *picked = values[picks[which]];
}

int main(int argc, char **argv)
{
    const int count = 300;
    long long *picks;
    float *values, *picked;
    example_check(cudaMalloc(&picks, count * sizeof *picks));
    example_check(cudaMalloc(&values, count * sizeof *values));
    example_check(cudaMalloc(&picked, sizeof *picked));
    example_check(cudaMemset(picks, 0, count * sizeof *picks));
    example_check(cudaMemset(values, 0, count * sizeof *values));
    pick_one<<<1, 1>>>(picks, values, picked, example_is_correct(argc, argv) ? count - 1 : count);
    example_show(picked, 0);
}
