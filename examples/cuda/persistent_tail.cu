/* A persistent kernel: ten blocks share 66 tiles of 128 rows, and the host passes that count in a struct. The
 * load of the scales has no mask, and 8,352 rows do not fill the last tile. Finding, with --align 16:
 * out-of-bounds read in copy_scales, right after the 33,408 bytes of scales. `cufence confirm` adds: 384
 * bytes, tile 128, results unaffected. With the argument `correct` the load is masked. */
#include "example.cuh"

constexpr int TILE = 128;

struct Plan {
    int rows, tiles, blocks_across;
    const float *scales;
    float *copies;
};

template <bool MASKED> __global__ void copy_scales(Plan plan)
{
    __shared__ float staged[TILE];
    int blocks = gridDim.y * plan.blocks_across;
    for (int tile = blockIdx.y * plan.blocks_across + blockIdx.x; tile < plan.tiles; tile += blocks) {
        int row = tile * TILE + threadIdx.x;
        if (!MASKED || row < plan.rows)
            staged[threadIdx.x] = plan.scales[row];
        __syncthreads();
        if (row < plan.rows)
            plan.copies[row] = staged[threadIdx.x];
    }
}

int main(int argc, char **argv)
{
    const int rows = 8352;
    const float last = 0.5f;
    float *scales, *copies;
    example_check(cudaMalloc(&scales, rows * sizeof *scales));
    example_check(cudaMalloc(&copies, rows * sizeof *copies));
    example_check(cudaMemset(scales, 0, rows * sizeof *scales));
    example_check(cudaMemcpy(scales + rows - 1, &last, sizeof last, cudaMemcpyHostToDevice));
    Plan plan = {rows, (rows + TILE - 1) / TILE, 2, scales, copies};
    auto kernel = example_is_correct(argc, argv) ? copy_scales<true> : copy_scales<false>;
    kernel<<<dim3(plan.blocks_across, 5), TILE>>>(plan);
    example_check(cudaGetLastError());
    example_show(copies + rows - 1, last);
}
