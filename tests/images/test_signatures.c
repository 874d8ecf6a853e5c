/* The names and types of a kernel's pointers, from each source that has them. */
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/readers/signatures/debug_info.h"
#include "tools/readers/signatures/demangled.h"
#include "tools/readers/signatures/triton.h"
#include "tools/text/text.h"

#include <stdlib.h>

static struct arena arena;

static const char *const names[][2] = {
    {"scale(float const*, int, __half volatile*)", "0 0 r float32 -\n2 0 - float16 -\n"},
    {"void (anonymous namespace)::k<a<(int)2, b>, 3>(Plan<float*, 2>, void (*)(int, int), long*)",
     "2 0 - int64 -\n"},
    {"void pick<float>(at::cuda::detail::TensorInfo<long const, unsigned int>, int)", "0 0 r int64 -\n"},
    {"wide(uint4 const*, char*, void*, float**)", "0 0 r - -\n1 0 - - -\n2 0 - - -\n3 0 - - -\n"},
    {"plain_c_name", ""},
    {"none()", ""},
    {"cut(float*", ""},
};

START_TEST(a_demangled_name_has_types)
{
    ck_assert_str_eq(text_or_empty(demangled_signature(&arena, names[_i][0])), names[_i][1]);
}
END_TEST

static const char *const debugged[][3] = {
    {"debug.cubin", "by_name", "0 0 - uint8 flags\n1 0 - - any\n"},
    {"debug.cubin", "_Z7by_plani4Plan",
     "1 8 r int64 plan.ids\n1 16 r float32 plan.epilogue.scale\n1 24 - float16 plan.out\n"
     "1 32 - float64 plan.parts[0]\n1 40 - float64 plan.parts[1]\n"},
    {"debug.cubin", "absent", ""},
    {"lines.cubin", "second", ""},
};

START_TEST(debug_information_has_the_pointers_in_structs)
{
    size_t size;
    char *file = process_read(arena_printf(&arena, "tests/images/data/%s", debugged[_i][0]), &size);
    ck_assert_str_eq(text_or_empty(debug_info_cubin_signature(&arena, file, size, debugged[_i][1])),
                     debugged[_i][2]);
}
END_TEST

static const char *const stubs[][2] = {
    {"_Z7by_plani4Plan", "1 8 r int64 ids\n1 16 r float32 epilogue.scale\n1 24 - float16 out\n"
                         "1 32 - float64 parts[0]\n1 40 - float64 parts[1]\n"},
    {"_Z11by_templateI5SizesEvT_", "0 8 r int64 plan.ids\n"},
    {"by_name", "0 0 - uint8 -\n1 0 - - -\n"},
    {"by_nam", ""},
};

START_TEST(so_has_that_of_the_hosts_stubs)
{
    static const char path[] = "tests/images/data/libstubs.so";
    static const Dwfl_Callbacks callbacks = {.section_address = dwfl_offline_section_address};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *host = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    ck_assert_str_eq(text_or_empty(debug_info_stub_signature(&arena, host, stubs[_i][0])), stubs[_i][1]);
    dwfl_end(session);
}
END_TEST

/* Made up, in the form that Triton 3.6 writes. `%carried` passes through a loop, and the last has no name. */
static const char IR[] =
    "#loc = loc(\"/src/k.py\":9:0)\nmodule {\n"
    "  tt.func public @k(%from: !tt.ptr<f8E4M3FN> {tt.divisibility = 16 : i32} loc(\"from\"(#loc)), "
    "%n: i32 loc(\"n\"(#loc)), %from_1: !tt.ptr<bf16> loc(\"to\"(#loc)), %carried: !tt.ptr<i64> "
    "loc(\"ids\"(#loc)), "
    "%arg4: !tt.ptr<i1, 1> loc(\"/src/k.py\":9:0)) attributes {noinline = false} {\n"
    "    %0 = tt.splat %from : !tt.ptr<f8E4M3FN> -> tensor<8x!tt.ptr<f8E4M3FN>>\n"
    "    %1 = tt.load %0 : tensor<8x!tt.ptr<f8E4M3FN>>\n"
    "    %2 = tt.addptr %from_1, %n : !tt.ptr<bf16>, i32\n"
    "    tt.store %2, %1 : !tt.ptr<bf16>\n"
    "    %3 = scf.for %i = %n to %n step %n iter_args(%p = %carried) -> (!tt.ptr<i64>) {\n"
    "    %4 = tt.atomic_rmw add, acq_rel, gpu, %arg4, %n : (!tt.ptr<i1>, i32) -> i32\n";
static const char IR_SIGNATURE[] =
    "0 0 r float8_e4m3fn from\n2 0 w bfloat16 to\n3 0 - int64 ids\n4 0 - bool -\n";

START_TEST(tritons_ir_has_names_types_and_uses)
{
    ck_assert_str_eq(triton_signature(&arena, IR), IR_SIGNATURE);
}
END_TEST

START_TEST(only_the_entry_with_the_same_cubin_counts)
{
    struct span cubin = {(const unsigned char *)"\177ELF right", 10};
    process_write("k.ttir", IR, strlen(IR));
    process_run("mkdir -p .triton/cache/A .triton/cache/B; cd .triton/cache; cp ../../k.ttir B; "
                "sed s/bf16/f64/ B/k.ttir > A/k.ttir; printf '\\177ELF other' > A/k.cubin");
    unsetenv("TRITON_CACHE_DIR");
    unsetenv("TRITON_HOME");
    setenv("HOME", process_scratch(), 1);
    ck_assert_ptr_null(triton_find_signature(&arena, "k", cubin, NULL));
    const char *path = process_write(".triton/cache/B/k.cubin", cubin.bytes, cubin.size);
    ck_assert_str_eq(triton_find_signature(&arena, "k", cubin, NULL), IR_SIGNATURE);
    setenv("HOME", "/nonexistent", 1);
    ck_assert_str_eq(triton_find_signature(&arena, "k", cubin, path), IR_SIGNATURE);
}
END_TEST

START_TEST(a_word_beside_a_structs_known_pointers_is_none)
{
    static const char text[] = "1 8 r int64 plan.ids\n11 0 - - -\n";
    struct signature_pointer known = {1, .offset = 8};
    ck_assert(signature_complete(&arena, text, &known));
    ck_assert_str_eq(known.name, "plan.ids");
    ck_assert_int_eq(known.use, SIGNATURE_ONLY_READS);
    ck_assert(!signature_complete(&arena, text, &(struct signature_pointer){1, .offset = 0}));
    ck_assert(signature_complete(&arena, text, &(struct signature_pointer){2, .offset = 16}));
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_demangled_name_has_types, 0, COUNT(names));
    tcase_add_loop_test(tests, debug_information_has_the_pointers_in_structs, 0, COUNT(debugged));
    tcase_add_loop_test(tests, so_has_that_of_the_hosts_stubs, 0, COUNT(stubs));
    tcase_add_test(tests, tritons_ir_has_names_types_and_uses);
    tcase_add_test(tests, only_the_entry_with_the_same_cubin_counts);
    tcase_add_test(tests, a_word_beside_a_structs_known_pointers_is_none);
}
