/* Each function in cuda.h is hooked, or shim/unhooked.txt says why it need not be. */
#include "tests/process/shell.h"

/* setup.sh fetches these two. */
#define OLDEST "$ROOT/.deps/cuda-headers/oldest/cuda.h"
#define NEWEST "$ROOT/.deps/cuda-headers/newest/cuda.h"
#define OWN "$(cd $ROOT && tools/scripts/find-cuda.sh)/include/cuda.h"

#define LISTS                                                                                             \
    "export LC_ALL=C; nm -D --defined-only --format=just-symbols " LIBRARY " | grep '^cu[A-Z]' >hooked; " \
    "grep -v '^#' $ROOT/shim/unhooked.txt | xargs -n 1 >listed; "                                         \
    "declared() { for header; do cc -E -P -x c $FORMS $header; done | tr '\\n' ' ' | "                    \
    "grep -oP 'CUresult\\s+\\Kcu\\w+(?=\\s*\\()' | sort -u; }; "                                          \
    "base() { sed -E 's/_pt(sz|ds)$//' | sort -u; }; FORMS=-D__CUDA_API_VERSION_INTERNAL; "

static bool skip_without_headers(void)
{
    bool missing = process_run("test -f " OLDEST " && test -f " NEWEST).status != 0;
    if (missing)
        suite_skip("the headers of other CUDA releases are missing; run tools/scripts/setup.sh test");
    return missing;
}

static const char *neither_hooked_nor_listed(const char *header)
{
    struct outcome outcome = process_run(
        LISTS "declared %s | base >all; grep -qx cuInit all && cat hooked listed | sort | comm -23 all -",
        header);
    ck_assert_status(outcome, 0);
    return outcome.out;
}

START_TEST(each_function_is_hooked_or_listed)
{
    if (!_i || !skip_without_headers())
        ck_assert_str_eq(neither_hooked_nor_listed((const char *[]){OWN, OLDEST, NEWEST}[_i]), "");
}
END_TEST

START_TEST(a_new_function_is_noticed)
{
    static const char header[] = "CUresult cuInit(unsigned);\nCUresult\ncuMemMadeUp_ptsz (void);\n";
    process_write("made_up.h", header, strlen(header));
    ck_assert_str_eq(neither_hooked_nor_listed("made_up.h"), "cuMemMadeUp\n");
}
END_TEST

START_TEST(nothing_is_listed_twice_or_in_vain)
{
    if (skip_without_headers())
        return;
    ck_assert_str_eq(process_run(LISTS "sort hooked listed | uniq -d; declared " OWN " " OLDEST " " NEWEST
                                       " | base | comm -13 - <(sort listed)")
                         .out,
                     "");
}
END_TEST

/* The header shows a per-thread form only by what its macros make of a name. cuGetProcAddress has one only
 * as an inline function. */
START_TEST(a_hook_covers_its_per_thread_form)
{
    if (skip_without_headers())
        return;
    struct outcome outcome = process_run(
        LISTS "FORMS=-DCUDA_API_PER_THREAD_DEFAULT_STREAM; declared " OWN " " OLDEST " " NEWEST
              " | grep -E '_pt(sz|ds)$' | grep -v ^cuGetProc >forms || exit; for form in $(<forms); do "
              "if grep -qx ${form%%_pt??} hooked && ! grep -qx $form hooked; then echo $form; fi; done");
    ck_assert_status(outcome, 0);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_function_is_hooked_or_listed, 0, 3);
    tcase_add_test(tests, a_new_function_is_noticed);
    tcase_add_test(tests, nothing_is_listed_twice_or_in_vain);
    tcase_add_test(tests, a_hook_covers_its_per_thread_form);
}
