/* An FP8 matrix product on CUTLASS 3.5, for sm_90, with a scale for each row and each column. The epilogue's
 * Sm90ColBroadcast loads a whole tile of 128 row scales without a mask, and M = 8,352 is not a multiple of
 * 128. The kernel is persistent: its grid depends on the GPU, and its tile count comes in a struct.
 * Finding, with --align 16: out-of-bounds read right after the 33,408 bytes of row scales. `cufence confirm`
 * adds: 384 bytes, tile 128, results unaffected. With the argument `correct` the scales are padded to whole
 * tiles. */
#include <vector>

/* The epilogue's headers compile only after these. */
#include <cute/tensor.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "example.cuh"

namespace fusion = cutlass::epilogue::fusion;
using cutlass::arch::OpClassTensorOp;
using cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

constexpr int TILE = 128;
using Fp8 = cutlass::float_e4m3_t;
using Tile = cute::Shape<cute::Int<TILE>, cute::Int<TILE>, cute::Int<TILE>>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

/* product = row scale * (column scale * accumulator). CUTLASS names a broadcast after its vector's shape, so
 * the scales of the rows are a column. */
using Multiply =
    fusion::Sm90Compute<cutlass::multiplies, float, float, cutlass::FloatRoundStyle::round_to_nearest>;
using RowScales = fusion::Sm90ColBroadcast<0, Tile, float>;
using ColumnScales = fusion::Sm90RowBroadcast<2, Tile, float>;
using Scaling =
    fusion::Sm90EVT<Multiply, RowScales, fusion::Sm90EVT<Multiply, ColumnScales, fusion::Sm90AccFetch>>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float, void,
    RowMajor, 4, float, RowMajor, 4, cutlass::epilogue::TmaWarpSpecializedCooperative, Scaling>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Fp8, RowMajor, 16, Fp8, ColumnMajor, 16, float, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<int(sizeof(Epilogue::SharedStorage))>,
    cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

template <typename T> static T *filled(size_t count, T value)
{
    std::vector<T> on_host(count, value);
    T *on_device;
    example_check(cudaMalloc(&on_device, count * sizeof value));
    example_check(cudaMemcpy(on_device, on_host.data(), count * sizeof value, cudaMemcpyHostToDevice));
    return on_device;
}

/* Of one matrix whose rows, or columns, lie this far apart. */
static auto stride(int64_t leading)
{
    return cute::make_stride(leading, cute::_1{}, int64_t{0});
}

int main(int argc, char **argv)
{
    const int m = 8352, n = 512, k = 256;
    const int scale_count = example_is_correct(argc, argv) ? (m + TILE - 1) / TILE * TILE : m;
    Fp8 *a = filled(m * k, Fp8(1.0f)), *b = filled(k * n, Fp8(1.0f));
    float *row_scales = filled(scale_count, 0.5f);
    float *column_scales = filled(n, 0.25f);
    float *product = filled(m * n, 0.0f);

    Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm, {m, n, k, 1}};
    arguments.mainloop = {a, stride(k), b, stride(k)};
    arguments.epilogue = {
        {{row_scales}, {{column_scales}, {}, {}}, {}}, nullptr, stride(n), product, stride(n)};
    example_check(cudaDeviceGetAttribute(&arguments.hw_info.sm_count, cudaDevAttrMultiProcessorCount, 0));
    Gemm gemm;
    cutlass::Status status = gemm.run(arguments);
    if (status != cutlass::Status::kSuccess) {
        fprintf(stderr, "CUTLASS error: %s\n", cutlassGetStatusString(status));
        return 1;
    }
    example_show(product, 0.5f * 0.25f * k);
    example_show(product + m * n - 1, 0.5f * 0.25f * k);
}
