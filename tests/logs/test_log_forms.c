/* Logs as they really come give the clean log's findings. */
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define PREFIX(text) "sed 's/^/" text "/'"
#define WRAP(form) "python3 $ROOT/tests/logs/wrap.py " form

static const char *const samples[] = {"recorded-pytorch-cublas-status",
                                      "recorded-sanitizer-read",
                                      "recorded-xid",
                                      "assertion",
                                      "paddle",
                                      "gdb",
                                      "cufence",
                                      "ranks",
                                      "tensor-map-number-only",
                                      "synccheck",
                                      "xid-mig"};

/* Each turns a log on standard input into another form of it. */
static const char *const forms[] = {
    "sed 's/$/\\r/'",
    "tr '\\n' '\\r'",
    "sed G",
    "sed 's/ /\\xc2\\xa0/g'",
    "sed 's/$/   /'",
    "head -c -1",
    "printf '\\357\\273\\277'; cat",
    "sed 's/$/\\r/' | iconv -t UTF-16",
    "iconv -t UTF-16BE",
    "iconv -t UTF-32",
    "gzip",
    "zstd",
    "iconv -t UTF-16 | gzip",
    "head -n 3 | gzip; tail -n +4 $clean | gzip",
    "head -c 100000 /dev/zero; cat",
    "sed 's/[A-Za-z]\\+/\\x1b[1;31m&\\x1b[0m/g'",
    "sed 's/^/^[[32m/; s/$/^[[0m/'",
    "sed 's/\"/\\&quot;/g; s/</\\&lt;/g; s/>/\\&gt;/g'",
    PREFIX(" 45%|####  | 45\\/100 [00:01<00:02, 3it\\/s]\\r"),
    PREFIX("Epoch 1:  45%|####  | 45\\/100 [00:01<00:02, 3it\\/s]"),
    PREFIX("2025-01-01T10:00:00.123456789Z "),
    PREFIX("[2025-01-01 10:00:00,123] "),
    PREFIX("2025-01-01 10:00:00,123 - ERROR - "),
    PREFIX("2025-01-01T10:00:00.1+01:00 stderr F "),
    PREFIX("Jan  1 10:00:00 node7 python[4242]: "),
    PREFIX("ERROR 01-01 10:00:00 [core.py:396] "),
    PREFIX(" 5: "),
    PREFIX("[default5]:"),
    PREFIX("[1,5]<stderr>:"),
    PREFIX("\\x1b[36m(Trainer pid=99, ip=10.0.0.7)\\x1b[0m "),
    PREFIX("trainer-1  | "),
    PREFIX("[pod\\/trainer-0\\/main] "),
    PREFIX("node7: "),
    PREFIX("> "),
    "echo 'It fails like this:'; echo '```text'; cat; echo '```'; echo 'Any idea?'",
    "echo 'ss 2.31 lr 0.001'; cat; printf 'step 42 lo'",
    "yes 'step 1 loss 2.31' | head -n 16300; cat",
    "head -c 3000000 /dev/zero | tr '\\0' x; echo; cat",
    WRAP("docker"),
    WRAP("docker") " | " WRAP("docker"),
    "sed 's/.*/\\x1b[31m&\\x1b[0m/' | " WRAP("docker"),
    WRAP("docker") " | sed 's/\\\\n\", \"stream.*//'",
    WRAP("record"),
    WRAP("record") " | head -c -3",
    "{ yes 'step 1 loss 2.31' | head -n 9000; echo 'Traceback (most recent call last):'; cat; } | " WRAP(
        "record"),
    WRAP("repr"),
    WRAP("notebook"),
    WRAP("notebook") " | head -n -10 | head -c -2",
    WRAP("notebook") " | iconv -t UTF-16",
    WRAP("one-line-notebook"),
    "{ yes 'step 1 loss 2.31' | head -n 30000; cat; } | " WRAP("one-line-notebook"),
};

/* Line numbers and what a prefix says about the process rightly differ. */
static json_t *findings_of(struct outcome outcome)
{
    size_t i;
    json_t *finding, *findings = json_at(process_json(outcome), "findings");
    json_array_foreach (findings, i, finding) {
        json_object_set_new(finding, "citations",
                            json_integer((json_int_t)json_array_size(json_at(finding, "citations"))));
        json_object_del(finding, "source");
        json_object_del(finding, "process");
        json_object_del(finding, "also_in");
    }
    return findings;
}

START_TEST(another_form_gives_the_same_findings)
{
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        json_t *clean =
            findings_of(process_run("cufence report --json $ROOT/tests/logs/samples/%s.log", samples[i]));
        struct outcome other =
            process_run("clean=$ROOT/tests/logs/samples/%s.log; { %s; } < $clean | cufence report --json -",
                        samples[i], forms[_i]);
        ck_assert_uint_gt(json_array_size(clean), 0);
        ck_assert_msg(json_equal(clean, findings_of(other)), "%s through %s gives:\n%.2500s", samples[i],
                      forms[_i], other.out);
    }
}
END_TEST

static const struct {
    const char *prefix, *path;
    int value;
} prefixes[] = {
    {"[rank5]: ", "rank", 5},
    {" 5: ", "rank", 5},
    {"0: [rank5]: ", "rank", 5},
    {"[1,5]<stderr>:", "rank", 5},
    {"(VllmWorker rank=5 pid=99) ", "rank", 5},
    {"(Trainer pid=99, ip=10.0.0.7) ", "pid", 99},
    {"{\"rank\": 5, \"message\": \"", "rank", 5},
};

START_TEST(a_prefix_names_the_process)
{
    json_t *report = process_json(
        process_run("echo '%sRuntimeError: CUDA error: misaligned address' | cufence report --json -",
                    prefixes[_i].prefix));
    ck_assert_int_eq(json_number_at(json_at(report, "findings.0.process"), prefixes[_i].path),
                     prefixes[_i].value);
}
END_TEST

/* The reader's buffer holds 256 KiB. */
START_TEST(a_message_is_found_wherever_a_buffer_ends)
{
    for (int filler = 262000; filler < 262200; filler += 13) {
        json_t *report = process_json(process_run("{ yes '%s' | %s head -c %d; echo ' RuntimeError: CUDA "
                                                  "error: misaligned address'; yes | head -c 99999; } > log; "
                                                  "cufence report --json log",
                                                  "step 1 loss 2.31", _i ? "tr -d '\\n' |" : "", filler));
        ck_assert_int_eq(json_number_at(report, "findings.0.count"), 1);
        ck_assert_int_eq(json_number_at(report, "findings.0.citations.0.line"), _i ? 1 : filler / 17 + 1);
        ck_assert_contains(json_text_at(report, "findings.0.citations.0.text"), "misaligned address");
    }
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, another_form_gives_the_same_findings, 0, sizeof forms / sizeof *forms);
    tcase_add_loop_test(tests, a_prefix_names_the_process, 0, sizeof prefixes / sizeof *prefixes);
    tcase_add_loop_test(tests, a_message_is_found_wherever_a_buffer_ends, 0, 2);
}
