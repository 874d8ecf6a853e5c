/* The folder for a bug report. tests/confirm/data is one of format 1, from the simulated driver. */
#include "tests/confirm/confirming.h"
#include "tools/replay/launch/folder.h"
#include "tools/replay/verdict/bug_report.h"

#define COPY "cp -r \"$ROOT/tests/confirm/data\" sent && cd sent && "

START_TEST(it_replays_without_the_journal)
{
    if (!confirming_is_possible())
        return;
    confirming_run("--align 4", "tests/confirm/tiled tiled_read_open_4_1_256_0 1 1000 0 cluster");
    ck_assert_str_eq(json_text_at(confirming_finding("--out sent logs"), "folder"), "sent");
    ck_assert_str_eq(process_run("rm -r logs; LC_ALL=C ls sent").out,
                     "REPORT.md\nkernel.bin\nlaunch.json\noverrun.svg\n");
    ck_assert_int_eq(json_number_at(process_json(process_run("cat sent/launch.json")), "cluster.0"), 2);
    const char *report = process_run("cat sent/REPORT.md").out;
    ck_assert_contains(report, "1,000 elements of 4 bytes in tiles of 256");
    ck_assert_contains(report, "That runs the GPU code");
    ck_assert_contains(report, "none of the data in the job's buffers");
    ck_assert_lacks(report, process_scratch());
    ck_assert_contains(process_run("cat sent/overrun.svg").out, ">reaches 96 bytes past the end</text>");

    json_t *again = confirming_finding("sent");
    ck_assert_int_eq(json_number_at(again, "reach"), 96);
    ck_assert_int_eq(json_number_at(again, "tiles.0"), 256);
    ck_assert_str_eq(process_run("ls").out, "sent\n");
}

START_TEST(it_keeps_the_element_type)
{
    if (!confirming_is_possible())
        return;
    confirming_run("--align 8", "tests/confirm/tiled tiled_read_open_8_1_128_0 1 1250 0 halves");
    ck_assert_str_eq(json_text_at(confirming_finding("--out sent logs"), "buffer.dtype"), "float16");
    const char *again = confirming_prose(confirming_finding("sent"));
    ck_assert_contains(again, "5,000 elements of 2 bytes in tiles of 512.");
    ck_assert_contains(again, "arguments count in units of 8 bytes");
    ck_assert_contains(again, "index < 5,000");
    process_run("sed -i s/float16/float6/ sent/launch.json");
    ck_assert_ptr_null(json_at(confirming_finding("sent"), "buffer.dtype"));
}

START_TEST(it_keeps_the_kernels_names_and_not_the_jobs)
{
    struct report report = {0};
    struct launch launch, again;
    const char *sent = arena_printf(&report.arena, "%s/sent", process_scratch());
    const char *out = arena_printf(&report.arena, "%s/out", process_scratch());
    process_run(COPY "true");
    ck_assert_ptr_null(folder_read(&report.arena, sent, &launch));
    launch.buffers.items->known =
        (struct buffer_facts){.parameter = "plan.scale", .dtype = "float32", .name = "private_weights"};
    struct finding finding = {.kind = KIND_OUT_OF_BOUNDS};
    finding_add_line(&report, &finding.facts, "it came from private_model.py");
    struct experiment experiment = {EXPERIMENT_OVERRUN, .overrun.reach.most = 384};
    ck_assert_ptr_null(bug_report_write(&report, out, false, &finding, &launch, &experiment));
    ck_assert_str_eq(process_run("grep -rl private out").out, "");
    ck_assert_contains(process_run("cat out/REPORT.md").out, "384 bytes past the end of \\`plan.scale");
    ck_assert_ptr_null(folder_read(&report.arena, out, &again));
    ck_assert_str_eq(again.buffers.items->known.parameter, "plan.scale");
    arena_release(&report.arena);
}

START_TEST(an_earlier_folder_is_never_overwritten)
{
    if (!confirming_is_possible())
        return;
    confirming_run("", "examples/driver/read_past_end");
    const char *first = json_text_at(confirming_finding("logs"), "folder");
    ck_assert_str_ne(json_text_at(confirming_finding("logs"), "folder"), first);
    struct outcome outcome = confirming_command("--out no/such/place logs");
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_contains(outcome.err, "cannot write no/such/place");
    ck_assert_contains(outcome.out, "reads up to 4 bytes");
}

START_TEST(format_1_stays_readable)
{
    if (!confirming_is_possible())
        return;
    json_t *finding = confirming_finding("\"$ROOT/tests/confirm/data\"");
    ck_assert_int_eq(json_number_at(finding, "reach"), 384);
    ck_assert_str_eq(json_text_at(finding, "tile_shapes"), "256");
}

START_TEST(a_mended_kernel_is_clean)
{
    if (!confirming_is_possible())
        return;
    process_run(COPY "sed -i s/_open_/_none_/ launch.json kernel.bin");
    struct outcome outcome = confirming_command("sent");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_contains(outcome.out, "The fault did not recur");
}

START_TEST(its_text_stays_text)
{
    if (!confirming_is_possible())
        return;
    process_run(COPY "sed -i 's/Simulated GPU/\\\\u001b[2J<img src=x>\\\\n# [a](b)/' launch.json");
    struct outcome outcome = confirming_command("--out again sent");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_contains(process_run("cat again/REPORT.md").out,
                       "\\\\x1b\\[2J\\<img src=x\\>\\\\x0a\\# \\[a\\](b) |\n");
}

#define EDIT(script) "tr -d ' \\n' < launch.json | sed '" script "' > edited && mv edited launch.json"

static const char *const damages[][2] = {
    {EDIT("s/\"format\":1/\"format\":2/"), "it has format 2"},
    {EDIT("s/\"grid\":.33/\"grid\":[0/"), "\"grid\" is missing, malformed or out of range"},
    {EDIT("s/\"block\":.32/\"block\":[4096/"), "larger than any GPU takes"},
    {EDIT("s/\"parameters\":\"/&x/"), "\"parameters\" is missing"},
    {EDIT("s/\"layout\":..0/\"layout\":[[40000/"), "some of its parameters are missing"},
    {EDIT("s/\"size\":33408/\"size\":999999999999999/"), "larger than 256 GiB"},
    {EDIT("s/\"size\":33408/\"size\":-1/"), "\"size\" is missing"},
    {EDIT("s/0x[0-9a-f]*/0x1000/g"), "two of its buffers overlap"},
    {EDIT("s/0x[0-9a-f]*/0xffffffffffffff00/"), "not one that a GPU can have"},
    {EDIT("s/\"buffer\":0/\"buffer\":2/"), "not at one of its buffers"},
    {EDIT("s/out-of-bounds/leak/"), "\"kind\" is missing"},
    {EDIT("s/\"captured\":false/\"captured\":true/"), "buffer-0.bin: No such file"},
    {"echo > buffer-0.bin; " EDIT("s/\"captured\":false/\"captured\":true/"), "buffer-0.bin has 1 bytes"},
    {EDIT("s/\"captured\"/\"dtype\":4,&/"), "\"dtype\" is missing"},
    {EDIT("s/\"captured\"/\"parameter\":\"<b>\",&/"), "\"parameter\" is missing"},
    {"truncate -s 100 launch.json", "launch.json, line"},
    {"truncate -s 0 launch.json", "launch.json, line"},
    {"truncate -s 2M launch.json", "at most 1 MiB"},
    {"truncate -s 0 kernel.bin", "is not a whole fatbin"},
    {"truncate -s 65M kernel.bin", "at most 64 MiB"},
    {"head -c 200 \"$ROOT/tests/images/data/plain.fatbin\" > kernel.bin", "is not a whole fatbin"},
    {"mv kernel.bin ..; ln -s ../kernel.bin", "kernel.bin: it is not a regular file"},
    {"rm kernel.bin; mkfifo kernel.bin", "kernel.bin: it is not a regular file"},
};

START_TEST(damage_is_named)
{
    ck_assert_int_eq(process_run(COPY "%s", damages[_i][0]).status, 0);
    struct outcome outcome = confirming_command("sent");
    ck_assert_contains(outcome.err, damages[_i][1]);
    ck_assert_lacks(outcome.err, "replaying");
    ck_assert_int_eq(outcome.status, 2);
}

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, it_replays_without_the_journal);
    tcase_add_test(tests, it_keeps_the_element_type);
    tcase_add_test(tests, it_keeps_the_kernels_names_and_not_the_jobs);
    tcase_add_test(tests, an_earlier_folder_is_never_overwritten);
    tcase_add_test(tests, format_1_stays_readable);
    tcase_add_test(tests, a_mended_kernel_is_clean);
    tcase_add_test(tests, its_text_stays_text);
    tcase_add_loop_test(tests, damage_is_named, 0, sizeof damages / sizeof *damages);
}
