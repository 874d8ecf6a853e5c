/* No finding, but the bug must still show: `consume` is a programmatic dependent launch, and reads the value
 * without waiting for `produce`. With the argument `correct` it waits. It needs compute capability 9.0. */
#include "example.cuh"

enum {
    ROUNDS = 10,
    SKIPPED = 77
};

__global__ void produce(volatile int *values)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    for (long long start = clock64(); clock64() - start < 40000000;)
        continue;
    values[0] = 1;
}

__global__ void consume(volatile int *values, bool waits)
{
#if __CUDA_ARCH__ >= 900
    if (waits)
        cudaGridDependencySynchronize();
#endif
    values[1] = values[0];
}

int main(int argc, char **argv)
{
    int *values, seen[2], early = 0, major;
    cudaStream_t stream;
    example_check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major < 9)
        return SKIPPED;
    example_check(cudaStreamCreate(&stream));
    example_check(cudaMalloc(&values, sizeof seen));
    cudaLaunchAttribute dependent = {cudaLaunchAttributeProgrammaticStreamSerialization};
    dependent.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, stream, &dependent, 1};
    for (int round = 0; round < ROUNDS; round++) {
        example_check(cudaMemsetAsync(values, 0, sizeof seen, stream));
        produce<<<1, 1, 0, stream>>>(values);
        example_check(cudaLaunchKernelEx(&config, consume, values, example_is_correct(argc, argv)));
        example_check(cudaMemcpy(seen, values, sizeof seen, cudaMemcpyDeviceToHost));
        early += !seen[1];
    }
    printf("%d of %d reads came too early\n", early, ROUNDS);
}
