#include "tests/support/suite.h"
#include "tools/diagnosis/tiles.h"
#include "tools/model/errors.h"
#include "tools/model/old_build.h"

static struct arena arena;

static const char *const names[][2] = {
    {"scale_rows", "scale_rows"},
    {"_Z4copyPfPKfi", "copy"},
    {"_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEESt5arrayIPcLm3EEEEviT0_T1_",
     "vectorized_elementwise_kernel<CUDAFunctor_add>"},
    {"void at::native::elementwise_kernel<128, 2, "
     "at::native::gpu_kernel_impl_nocast<at::native::BinaryFunctor<"
     "float, float, float, at::native::binary_internal::MulFunctor<float> > "
     ">(at::TensorIteratorBase&)::{lambda("
     "int)#1}>(int)",
     "elementwise_kernel<MulFunctor>"},
    {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float>, 4> "
     ">(int)",
     "reduce_kernel<MeanOps>"},
    {"void (anonymous namespace)::softmax_warp_forward<float, 10>(float*)", "softmax_warp_forward"},
    {"void at::native::(anonymous namespace)::indexSelectLargeIndex<float, long, 2>(long)",
     "indexSelectLargeIndex"},
    {"void at::native::<unnamed>::gather<(int)4>(T1)", "gather"},
    {"std::enable_if<!(a<b), void>::type internal::gemvx::kernel<int, 5>(Params)", "gemvx::kernel"},
    {"void cutlass::Kernel2<cutlass_80_gemm_64x64_32x6_tn>(Params)",
     "cutlass::Kernel2<cutlass_80_gemm_64x64_32x6_tn>"},
    {"std::vector<int, std::allocator<int> >::push_back(int const&)", "vector::push_back"},
    {"Solver::operator()(int) const", "Solver::operator()"},
    {"Solver::name[abi:cxx11]() const [clone .cold]", "Solver::name"},
    {"<module>", "<module>"},
    {"_Znonsense", "_Znonsense"},
    {"", ""},
};

START_TEST(names_are_shortened)
{
    ck_assert_str_eq(kernel_name_shorten(&arena, kernel_name_demangle(&arena, names[_i][0])), names[_i][1]);
}
END_TEST

START_TEST(a_long_symbol_is_demangled_and_an_explosive_one_is_left)
{
    const char *symbol = "_Z1fI";
    for (int i = 0; i < 400; i++)
        symbol = arena_printf(&arena, "%sLi%dE", symbol, i);
    ck_assert_contains(kernel_name_demangle(&arena, arena_printf(&arena, "%sEvv", symbol)), "398, 399>()");
#ifdef __SANITIZE_THREAD__
    suite_skip("ThreadSanitizer holds back the signal that stops the demangler");
    return;
#endif
    symbol = _i ? "_Z1fDp1pI1qIiiE" : "_Z1f1pI1qIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        symbol = arena_printf(&arena, "%sS0_IS%c_S%c_E", symbol, *digit, *digit);
    symbol = arena_printf(&arena, "%sE", symbol);
    ck_assert_ptr_eq(kernel_name_demangle(&arena, symbol), symbol);
}
END_TEST

static const struct {
    const char *name;
    struct named_tile shape;
} shapes[] = {
    {"sm90_xmma_gemm_f16_tn_n_tilesize128x256x64_warpgroupsize2x1x1", {3, {128, 256, 64}, 0}},
    {"ampere_sgemm_128x64_nn", {2, {128, 64}, 0}},
    {"k<cute::tuple<cute::C<2>, cute::C<1> >, cute::tuple<cute::C<256>, cute::C<128>, cute::C<64> > >",
     {3, {256, 128, 64}, 2}},
    {"k<cutlass::gemm::GemmShape<(int)64, (int)32, (int)16>>", {3, {64, 32, 16}, 0}},
    {"conv_3x3", {0}},
};

START_TEST(tile_shapes_are_read_from_names)
{
    struct named_tile shape = kernel_name_tile(shapes[_i].name);
    ck_assert_mem_eq(&shape, &shapes[_i].shape, sizeof shape);
}
END_TEST

START_TEST(a_grid_or_a_name_singles_out_the_tile)
{
    struct tile_evidence evidence = {.size = 33408, .reach = 384, .exact = true};
    ck_assert_str_eq(
        tiles_sentence(&arena, 33408, tiles_fit(evidence)),
        "Suspected: an unmasked last tile. 8,352 elements of 4 bytes in 66 tiles of 128 reach 384 "
        "bytes too far. Tiles of 256 fit too.");
    evidence.grid = (struct triple){true, 33, 1, 1};
    ck_assert_uint_eq(tiles_fit(evidence).count, 1);
    ck_assert_uint_eq(tiles_fit(evidence).tiles[0], 256);
    evidence = (struct tile_evidence){.size = 33408, .reach = 4, .named = {2, {256, 32}, 0}};
    ck_assert_uint_eq(tiles_fit(evidence).count, 1);
    ck_assert_uint_eq(tiles_fit(evidence).tiles[0], 256);
    ck_assert_uint_eq(tiles_fit((struct tile_evidence){.size = 1 << 20, .reach = 4}).count, 0);
}
END_TEST

START_TEST(communication_kernels_are_known_by_name)
{
    ck_assert(kernel_name_is_collective(
        "_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE"));
    ck_assert(kernel_name_is_collective("ncclSymkDevKernel_AllGather_LL(ncclSymkDevWorkArgs4K)"));
    ck_assert(!kernel_name_is_collective("nvshmemi_proxy_rma_entrypoint"));
    ck_assert(kernel_name_needs_peers("nvshmemi_proxy_rma_entrypoint"));
    ck_assert(!kernel_name_needs_peers("pack_for_nccl"));
    ck_assert(!kernel_name_needs_peers(NULL));
}
END_TEST

START_TEST(a_toolkit_is_compared_with_the_gpu)
{
    ck_assert_contains(old_build_sentence(&arena, "11.8", "NVIDIA H20", 0), "before the NVIDIA H20 (sm_90)");
    ck_assert_contains(old_build_sentence(&arena, "12.4", "GeForce RTX 5090", 0), "needs CUDA 12.8");
    ck_assert_contains(old_build_sentence(&arena, "9.2", NULL, 80), "needs CUDA 11.0");
    ck_assert_contains(old_build_sentence(&arena, "10.2", "GeForce RTX 2050", 0), "(sm_86)");
    ck_assert_contains(old_build_sentence(&arena, "11.7", "GeForce RTX 3050 A Laptop GPU", 0), "(sm_89)");
    ck_assert_contains(old_build_sentence(&arena, "11.7", "NVIDIA RTX 5880 Ada Generation", 0), "(sm_89)");
    ck_assert_ptr_null(old_build_sentence(&arena, "11.7", "GeForce RTX 3050 Ti", 0));
    ck_assert_ptr_null(old_build_sentence(&arena, "11.8", "NVIDIA H100", 90));
    ck_assert_ptr_null(old_build_sentence(&arena, "12.10", "NVIDIA B200", 0));
    ck_assert_ptr_null(old_build_sentence(&arena, "11.0", "XH200", 0));
}
END_TEST

START_TEST(every_error_is_found_by_each_spelling)
{
    const struct cuda_error *error;
    for (size_t i = 0; (error = errors_at(i)); i++) {
        ck_assert_ptr_eq(errors_by_code(error->code), error);
        ck_assert_ptr_eq(errors_in_text(error->name), error);
        ck_assert_ptr_eq(errors_in_text(error->runtime_name), error);
        ck_assert_ptr_eq(errors_in_text(error->message), error);
    }
    ck_assert_int_eq(errors_by_code(716)->kind, KIND_MISALIGNED);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, names_are_shortened, 0, sizeof names / sizeof *names);
    tcase_add_loop_test(tests, a_long_symbol_is_demangled_and_an_explosive_one_is_left, 0, 2);
    tcase_add_loop_test(tests, tile_shapes_are_read_from_names, 0, sizeof shapes / sizeof *shapes);
    tcase_add_test(tests, a_grid_or_a_name_singles_out_the_tile);
    tcase_add_test(tests, communication_kernels_are_known_by_name);
    tcase_add_test(tests, a_toolkit_is_compared_with_the_gpu);
    tcase_add_test(tests, every_error_is_found_by_each_spelling);
}
