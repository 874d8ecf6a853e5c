#include <stdlib.h>

#include "tests/images/sample.h"

#define DATA "\"$ROOT\"/tests/images/data/"

static const char *compact(json_t *root, const char *path)
{
    static char text[512];
    text[json_dumpb(json_at(root, path), text, sizeof text - 1, JSON_COMPACT | JSON_ENCODE_ANY)] = 0;
    return text;
}

static void prepare(const char *command)
{
    struct outcome outcome = process_run("D=" DATA "; %s", command);
    ck_assert_msg(outcome.status == 0, "%s: %s", command, outcome.err);
}

static const struct {
    const char *file, *arch, *sass, *ptx, *verdict, *toolkit;
    int status;
} verdicts[] = {
    {"plain.fatbin", "sm_86", "[\"sm_80\",\"sm_90\"]", "[\"compute_90\"]", "native", "\"13.0\"", 0},
    {"plain.fatbin", "12.0", "[\"sm_80\",\"sm_90\"]", "[\"compute_90\"]", "jit", "\"13.0\"", 0},
    {"plain.fatbin", "90,75", "[\"sm_80\",\"sm_90\"]", "[\"compute_90\"]", "cannot-run", "\"13.0\"", 1},
    {"suffixes.fatbin", "sm_103", "[\"sm_90a\",\"sm_100f\"]", "[\"compute_90a\",\"compute_100f\"]", "native",
     "\"13.0\"", 0},
    {"suffixes.fatbin", "sm_120", "[\"sm_90a\",\"sm_100f\"]", "[\"compute_90a\",\"compute_100f\"]",
     "cannot-run", "\"13.0\"", 1},
    {"lz4.fatbin", "sm_90", "[\"sm_80\"]", "[]", "cannot-run", "\"11.8\"", 1},
    {"sm_90a.cubin", "sm_90a", "[\"sm_90a\"]", "[]", "native", "\"13.0\"", 0},
    {"compute_80.ptx", "sm_90", "[]", "[\"compute_80\"]", "jit", "\"13.0\"", 0},
    {"libsample.so", "sm_90", "[\"sm_80\"]", "[\"compute_80\"]", "jit", "\"13.0\"", 0},
    {"liblinked.so", "sm_90", "[\"sm_80\"]", "[\"compute_80\"]", "jit", "\"13.0\"", 0},
    {"relocatable.o", "sm_90", "[\"sm_90\"]", "[]", "native", "\"13.0\"", 0},
    {"sample.a", "sm_80", "[\"sm_80\",\"sm_90\"]", "[]", "partial", "\"13.0\"", 1},
    {"sample.whl", "sm_80", "[\"sm_80\"]", "[\"compute_80\"]", "native", "\"13.0\"", 0},
    {"lto.o", "sm_90", "[]", "[]", "no-gpu-code", "null", 0},
};

START_TEST(each_kind_of_file_gets_its_verdict)
{
    struct outcome outcome =
        process_run("cufence inspect --json --arch %s " DATA "%s", verdicts[_i].arch, verdicts[_i].file);
    json_t *root = process_json(outcome);
    ck_assert_str_eq(compact(root, "files.0.sass"), verdicts[_i].sass);
    ck_assert_str_eq(compact(root, "files.0.ptx"), verdicts[_i].ptx);
    ck_assert_str_eq(compact(root, "files.0.toolkit"), verdicts[_i].toolkit);
    ck_assert_str_eq(json_text_at(root, "files.0.verdict"), verdicts[_i].verdict);
    ck_assert_int_eq(outcome.status, verdicts[_i].status);
}
END_TEST

START_TEST(an_archive_names_the_member_that_cannot_run)
{
    prepare("cp $D/sm_80.o a_member_with_a_long_name.o && printf odd >notes.txt && "
            "ar rc both.a notes.txt $D/relocatable.o a_member_with_a_long_name.o");
    struct outcome outcome = process_run("cufence inspect --arch sm_90 both.a");
    ck_assert_contains(outcome.out, "partial  13.0  sm_80 sm_90");
    ck_assert_contains(outcome.out,
                       "both.a: 1 of 2 modules can run, and 1 cannot (a_member_with_a_long_name.o)");
    ck_assert_contains(outcome.out, "fails with \"no kernel image is available\"");
    ck_assert_lacks(outcome.out, "useless");
    ck_assert_lacks(outcome.out, "on purpose");
    ck_assert_contains(outcome.out, "-gencode arch=compute_90,code=sm_90");
    ck_assert_int_eq(outcome.status, 1);
}
END_TEST

START_TEST(a_file_of_which_next_to_nothing_runs_is_called_useless_first)
{
    prepare("ar qc old.a $D/relocatable.o $(for i in $(seq 59); do echo $D/sm_80.o; done)");
    struct outcome outcome = process_run("cufence inspect --arch sm_80,sm_90 old.a | head -n 2");
    ck_assert_str_eq(outcome.out, "1 of 60 modules can run on sm_90, so old.a is useless on that GPU.\n\n");
    json_t *root = process_json(process_run("cufence inspect --json --arch sm_80,sm_90 old.a"));
    ck_assert_str_eq(compact(root, "files.0.gpus.0.useless"), "false");
    ck_assert_str_eq(compact(root, "files.0.gpus.1.useless"), "true");
    ck_assert_str_eq(json_text_at(root, "files.0.gpus.1.verdict"), "partial");
}
END_TEST

START_TEST(only_a_vendor_library_lacks_code_on_purpose)
{
    prepare("ar qc libcublas.so.13 $D/relocatable.o $D/sm_80.o");
    struct outcome outcome = process_run("cufence inspect --arch sm_90 libcublas.so.13");
    ck_assert_contains(outcome.out, "on purpose");
    ck_assert_lacks(outcome.out, "no kernel image");
}
END_TEST

START_TEST(an_archive_in_the_bsd_form_is_read)
{
    prepare("{ printf '!<arch>\\n%-48s%-10s`\\nkernel.o' '#1/8' $(($(wc -c <$D/sm_80.o) + 8)); cat "
            "$D/sm_80.o; } >bsd.a");
    struct outcome outcome = process_run("cufence inspect --arch sm_90 bsd.a");
    ck_assert_contains(outcome.out, "cannot-run  13.0  sm_80");
    ck_assert_int_eq(outcome.status, 1);
}
END_TEST

START_TEST(a_wheel_lists_its_members_with_gpu_code)
{
    prepare("mkdir pkg && cp $D/libsample.so pkg/_C.so && touch pkg/__init__.py && echo 'x = 1' >pkg/x.py && "
            "python3 -m zipfile -c gpu.whl pkg && python3 -m zipfile -c pure.whl pkg/x.py");
    json_t *root = process_json(process_run("cufence inspect --json --arch sm_80 gpu.whl pure.whl"));
    ck_assert_uint_eq(json_array_size(json_at(root, "files")), 2);
    ck_assert_str_eq(json_text_at(root, "files.0.path"), "gpu.whl/pkg/_C.so");
    ck_assert_str_eq(json_text_at(root, "files.0.verdict"), "native");
    ck_assert_str_eq(json_text_at(root, "files.1.path"), "pure.whl");
    ck_assert_str_eq(json_text_at(root, "files.1.verdict"), "no-gpu-code");
}
END_TEST

START_TEST(a_folder_lists_each_file_with_gpu_code_once)
{
    prepare("mkdir -p env/lib && cp $D/libsample.so env/lib/libs.so.1 && ln -s libs.so.1 env/lib/libs.so && "
            "ln -s .. env/lib/loop && ln -s gone env/dangling && mkfifo env/pipe && cp /bin/sh env && "
            "echo text >env/README && touch env/empty");
    struct outcome outcome = process_run("cufence inspect --json --arch sm_80 env");
    json_t *root = process_json(outcome);
    ck_assert_uint_eq(json_array_size(json_at(root, "files")), 1);
    ck_assert_str_eq(json_text_at(root, "files.0.path"), "env/lib/libs.so.1");
    ck_assert_int_eq(outcome.status, 0);
}
END_TEST

START_TEST(fatbins_among_a_programs_data_are_found)
{
    prepare("cp $D/zstd.fatbin . && printf '.section .rodata\\n.long 0xba55ed50, 1\\n.incbin "
            "\"zstd.fatbin\"\\n' | as -o own.o");
    json_t *root = process_json(process_run("cufence inspect --json --arch sm_90 own.o /bin/sh"));
    ck_assert_str_eq(compact(root, "files.0.entries"), "{\"sm_90\":1}");
    ck_assert_str_eq(compact(root, "files.0.embedded"), "true");
    ck_assert_str_eq(json_text_at(root, "files.1.verdict"), "no-gpu-code");
}
END_TEST

/* A wheel whose one member has 300 MiB of data, with a fatbin that begins 2 bytes before the 32nd MiB ends.
 */
static void prepare_large_wheel(void)
{
    prepare(
        "cp $D/zstd.fatbin . && printf '.section .rodata\\n.zero (32 << 20) - 2\\n.incbin \"zstd.fatbin\"\\n"
        ".zero 268 << 20\\n' | as -o large.o && python3 -m zipfile -c large.whl large.o && rm large.o");
}

START_TEST(a_large_member_is_read_in_little_memory_with_progress)
{
    prepare_large_wheel();
    struct outcome outcome = process_run(
        "mkdir scratch && TMPDIR=scratch python3 -c 'import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(\"peak\", \"w\"))' "
        "cufence inspect --json --arch sm_90 large.whl");
    ck_assert_str_eq(compact(process_json(outcome), "files.0.entries"), "{\"sm_90\":1}");
    ck_assert_str_eq(
        outcome.err,
        "cufence: unpacking large.o: 0 of 300 MiB\ncufence: unpacking large.o: 256 of 300 MiB\n");
#ifndef __SANITIZE_THREAD__ /* its shadow memory is four times what was read */
    ck_assert_int_lt(strtol(process_run("cat peak").out, NULL, 10), 256 << 10);
#endif
    ck_assert_str_eq(process_run("ls -A scratch").out, "");

    outcome = process_run("TMPDIR=gone cufence inspect --arch sm_90 large.whl");
    ck_assert_contains(outcome.err, "in gone, which TMPDIR chooses: No such file");
    ck_assert_int_eq(outcome.status, 2);
}
END_TEST

static const struct {
    const char *make, *cause;
} bad_files[] = {
    {"true", "No such file"},
    {"touch bad", "it is empty"},
    {"mkfifo bad", "it is a pipe"},
    {"echo hello >bad", "it is not a shared object"},
    {"head -c 9000 $D/libsample.so >bad", "the ELF file is cut short"},
    {"head -c 5000 $D/plain.fatbin >bad", "a fatbin is cut short"},
    {"head -c 3000 $D/lines.cubin >bad", "the cubin is cut short"},
    {"head -c 300 $D/compute_80.ptx >bad", "the PTX text is cut short"},
    {"head -c 700 $D/compute_80.ptx >bad", "the PTX text is cut short"},
    {"(head -c 16 $D/plain.fatbin; head -c 20000 /dev/zero) >bad", "a fatbin is damaged"},
    {"ar rc a.a $D/sm_80.o && head -c 2000 a.a >bad", "the archive is cut short"},
    {"echo '.globl f; f:' | as -o f.o && ar rcs a.a f.o && head -c -$(($(wc -c <f.o) + 60)) a.a >bad",
     "the archive is cut short"},
    {"head -c 900 $D/sm_80.o >cut.o && ar rcS bad cut.o", "in its member cut.o, the ELF file is cut short"},
    {"ar rcT bad $D/sm_80.o", "thin archive"},
    {"python3 -m zipfile -c a.whl $D/libsample.so && head -c 2000 a.whl >bad", "the wheel is cut short"},
    {"python3 -m zipfile -c bad $D/libsample.so && printf XXXX | dd of=bad bs=1 seek=2500 conv=notrunc",
     "bad/libsample.so: it "},
    {"python3 -c \"import zipfile; z = zipfile.ZipFile('bad', 'w'); z.writestr('a', ''); "
     "z.filelist[0].file_size = 17 << 30; z.close()\"",
     "more than 16 GiB"},
};

START_TEST(a_bad_file_is_named_with_the_cause_and_the_rest_is_read)
{
    prepare(bad_files[_i].make);
    struct outcome outcome = process_run("cufence inspect --json --arch sm_90 bad " DATA "zstd.fatbin");
    json_t *root = process_json(outcome);
    ck_assert_contains(outcome.err, "cannot inspect bad");
    ck_assert_contains(outcome.err, bad_files[_i].cause);
    ck_assert_str_eq(compact(root, "files.0.verdict"), "null");
    ck_assert_str_eq(json_text_at(root, "files.1.verdict"), "native");
    ck_assert_int_eq(outcome.status, 2);
}
END_TEST

static const char *const bad_arches[] = {"",     "hopper", "sm_",    "9",      "9.",
                                         "9.10", "sm_90x", "sm_90,", "sm_9000"};

START_TEST(a_wrong_arch_is_refused)
{
    struct outcome outcome = process_run("cufence inspect --arch '%s' " DATA "zstd.fatbin", bad_arches[_i]);
    ck_assert_contains(outcome.err, "--arch takes");
    ck_assert_int_eq(outcome.status, 2);
}
END_TEST

START_TEST(without_a_gpu_there_is_no_verdict)
{
    struct outcome outcome = process_run("CUDA_VISIBLE_DEVICES= cufence inspect " DATA "zstd.fatbin");
    ck_assert_contains(outcome.out, "No verdict, because");
    ck_assert_contains(outcome.out, "sm_90");
    ck_assert_int_eq(outcome.status, 0);
}
END_TEST

START_TEST(by_default_each_kind_of_gpu_here_is_judged)
{
    prepare("cc -shared -fPIC $D/../mixed_gpus.c -o libcuda.so.1");
    struct outcome outcome = process_run("LD_LIBRARY_PATH=$PWD cufence inspect --json " DATA "lz4.fatbin");
    json_t *root = process_json(outcome);
    ck_assert_uint_eq(json_array_size(json_at(root, "files.0.gpus")), 2);
    ck_assert_str_eq(json_text_at(root, "files.0.gpus.0.verdict"), "native");
    ck_assert_str_eq(json_text_at(root, "files.0.gpus.1.model"), "Made-up GPU 2");
    ck_assert_str_eq(json_text_at(root, "files.0.gpus.1.remedy"), "-gencode arch=compute_90,code=sm_90");
    ck_assert_str_eq(json_text_at(root, "files.0.verdict"), "cannot-run");
    ck_assert_int_eq(outcome.status, 1);
}
END_TEST

START_TEST(names_cannot_drive_the_terminal)
{
    prepare("cp $D/lz4.fatbin \"$(printf 'a\\033[2J\\377')\"");
    struct outcome outcome = process_run("cufence inspect --arch sm_90 a*");
    ck_assert_contains(outcome.out, "a\\x1b[2J\\xff");
    ck_assert_lacks(outcome.out, "\033");
    ck_assert_str_eq(
        json_text_at(process_json(process_run("cufence inspect --json --arch sm_90 a*")), "files.0.path"),
        "a\033[2J\xef\xbf\xbd");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, each_kind_of_file_gets_its_verdict, 0, COUNT(verdicts));
    tcase_add_test(tests, an_archive_names_the_member_that_cannot_run);
    tcase_add_test(tests, a_file_of_which_next_to_nothing_runs_is_called_useless_first);
    tcase_add_test(tests, only_a_vendor_library_lacks_code_on_purpose);
    tcase_add_test(tests, an_archive_in_the_bsd_form_is_read);
    tcase_add_test(tests, a_wheel_lists_its_members_with_gpu_code);
    tcase_add_test(tests, a_folder_lists_each_file_with_gpu_code_once);
    tcase_add_test(tests, fatbins_among_a_programs_data_are_found);
    tcase_add_test(tests, a_large_member_is_read_in_little_memory_with_progress);
    tcase_add_loop_test(tests, a_bad_file_is_named_with_the_cause_and_the_rest_is_read, 0, COUNT(bad_files));
    tcase_add_loop_test(tests, a_wrong_arch_is_refused, 0, COUNT(bad_arches));
    tcase_add_test(tests, without_a_gpu_there_is_no_verdict);
    tcase_add_test(tests, by_default_each_kind_of_gpu_here_is_judged);
    tcase_add_test(tests, names_cannot_drive_the_terminal);
}
