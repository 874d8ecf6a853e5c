/* Journals that are cut, foreign, of another release, or made to hurt. */
#include <stdlib.h>

#include "tests/journal/sample.h"
#include "tests/process/shell.h"
#include "tools/diagnosis/journal/journals.h"

static struct outcome report_on(const struct sample *sample, const char *flags)
{
    process_write("journal", sample->header, sample->size);
    return process_run("ulimit -t 120; cufence report %s journal", flags);
}

static void check_cut(const struct sample *sample, size_t length)
{
    struct report report = {0};
    struct journal journal;
    void *bytes = memcpy(malloc(length), sample->header, length); /* so that a sanitizer sees its end */
    const char *failure = journal_parse(&report.arena, bytes, length, &journal);
    if (failure) {
        ck_assert_str_eq(failure, "the journal is cut off inside its header");
        ck_assert_uint_lt(length, sample->header->header_size);
    } else {
        journals_diagnose(journals_begin(&report, JOURNALS_AFTERWARDS), &journal, NULL);
        ck_assert_msg(report.partial || length >= sample->header->size, "not partial at %zu", length);
        if (length >= sample->header->size)
            ck_assert(report.findings.count == 1 && report.findings.items[0]->buffer.size.value == 4096);
    }
    free(bytes);
    arena_release(&report.arena);
}

START_TEST(a_cut_at_any_length_is_an_error_or_a_partial_report)
{
    struct sample sample = sample_load("graph");
    for (size_t length = 1; length < sample.size; length += length < 1000 ? 1 : 7)
        check_cut(&sample, length);
}
END_TEST

START_TEST(the_command_says_that_a_journal_is_cut)
{
    struct sample sample = sample_load("graph");
    sample.size = sample.header->size - 1;
    ck_assert_contains(report_on(&sample, "").out, "this report is partial");
    for (sample.size = 5; sample.size <= 500; sample.size *= 10) {
        struct outcome report = report_on(&sample, "");
        ck_assert_status(report, 2);
        ck_assert_contains(report.err, "cannot read journal: the journal is cut off");
    }
}
END_TEST

START_TEST(foreign_files_are_refused)
{
    struct sample sample = sample_load("triton");
    sample.header->header_size = 8;
    ck_assert_contains(report_on(&sample, "").err, "header is damaged");
    struct outcome report = process_run("cufence report /bin/sh");
    ck_assert_status(report, 2);
    ck_assert_contains(report.err, "it is not a journal");
}
END_TEST

START_TEST(a_newer_version_is_refused_by_name)
{
    struct sample sample = sample_load("triton");
    sample.header->version = 77;
    struct outcome report = report_on(&sample, "$ROOT/tests/journal/data/killed");
    ck_assert_status(report, 2);
    ck_assert_contains(report.err, "format version 77");
    ck_assert_contains(report.out, "wait_for_flag");
}
END_TEST

START_TEST(a_journal_past_the_limit_is_refused)
{
    struct outcome report = process_run(
        "cat $ROOT/tests/journal/data/triton >big; truncate -s $((2 ** 30 + 1)) big; cufence report big");
    ck_assert_status(report, 2);
    ck_assert_contains(report.err, "at most 1 GiB");
}
END_TEST

START_TEST(fields_and_sections_that_a_later_release_adds_are_skipped)
{
    struct sample sample = sample_load("graph");
    const char *before = report_on(&sample, "--json").out;
    for (int name = 0; name < SECTION_COUNT; name++) {
        struct journal_section old = sample.header->sections[name];
        char *records = old.record_size > 1 ? sample_reshape(&sample, name, (uint32_t)old.count,
                                                             (uint32_t)sizeof(struct journal_evidence) + 8)
                                            : NULL;
        for (size_t i = 1; records && i <= old.count; i++)
            memset(records + i * sample.header->sections[name].record_size - 8, 0xff, 8);
    }
    sample.header->sections[JOURNAL_MOST_SECTIONS - 1] = (struct journal_section){8, 1, 8, 1};
    ck_assert(strcmp(report_on(&sample, "--json").out, before) == 0);
}
END_TEST

START_TEST(fields_that_an_earlier_release_lacks_read_as_zero)
{
    struct arena arena = {0};
    struct sample sample = sample_load("triton");
    struct journal journal;
    struct journal_evidence evidence;
    sample_reshape(&sample, SECTION_EVIDENCE, 1, offsetof(struct journal_evidence, buffer));
    ck_assert_ptr_null(journal_parse(&arena, sample.header, sample.size, &journal));
    ck_assert(!journal.partial && JOURNAL_GET(&journal, SECTION_EVIDENCE, 1, &evidence));
    ck_assert_int_eq(evidence.result, 700);
    ck_assert_uint_eq(evidence.buffer.size, 0);
    for (size_t at = sample.header->header_size; at < sizeof journal.header; at++)
        ck_assert_int_eq(((const char *)&journal.header)[at], 0);
    arena_release(&arena);
}
END_TEST

#define HOSTILE "\033]0;x\a\r\n$(touch pwned)`id`'\"%n%s\xc2\x9b\xff\xe2\x80\xae"

static void check_is_text(const char *text)
{
    for (const char *const *bad =
             (const char *const[]){"\033", "\a", "\r", "\n$(", "\xc2\x9b", "\xff", "\xe2\x80\xae", NULL};
         *bad; bad++)
        ck_assert_lacks(text, *bad);
}

static void make_text_hostile(struct sample *sample)
{
    sample_name_kernels(sample, "kernel" HOSTILE);
    uint32_t string = sample_add_string(sample, "path" HOSTILE),
             count = (uint32_t)sample->header->sections[SECTION_FRAMES].count;
    struct journal_frame *frames = sample_reshape(sample, SECTION_FRAMES, count, sizeof *frames);
    for (uint32_t i = 0; i < count; i++)
        frames[i].file = frames[i].function = string;
    sample->header->host = sample->header->program = string;
    *(uint32_t *)sample_records(sample, SECTION_NOTES) = string;
    ((struct journal_device *)sample_records(sample, SECTION_DEVICES))->name = string;
}

START_TEST(hostile_names_stay_text)
{
    struct sample sample = sample_load("triton");
    make_text_hostile(&sample);
    const char *text = report_on(&sample, "").out;
    check_is_text(text);
    ck_assert_contains(text, "kernel\\x1b]0;x");
    ck_assert_contains(json_text_at(process_json(report_on(&sample, "--json")), "findings.0.kernel.name"),
                       "kernel\033]0;x\a\r\n$(touch");
}
END_TEST

START_TEST(a_hostile_path_is_one_word_in_a_suggested_command)
{
    setenv("CUFENCE_DIR",
           "a path that is long enough to be wrapped, were it among the notes of the report " HOSTILE, 1);
    const char *text = process_run(SIMULATED "cufence run -- " JOBS "endings fault").err,
               *next = strstr(text, "again: cufence ");
    check_is_text(text);
    ck_assert_ptr_nonnull(next);
    next += strlen("again: ");
    struct outcome shell = process_run("cufence() { test -f \"$2\" && echo found; }; %.*s\ntest ! -e pwned",
                                       (int)strcspn(next, "\n"), next);
    ck_assert_status(shell, 0);
    ck_assert_str_eq(shell.out, "found\n");
}
END_TEST

/* Read without a limit, this would take some hundred gigabytes. */
START_TEST(a_small_journal_cannot_ask_for_endless_work)
{
    static char long_text[1 << 20];
    struct sample sample = sample_load("triton");
    struct report report = {0};
    struct journal journal;
    sample_name_kernels(&sample, memset(long_text, 'k', sizeof long_text - 1));
    sample_reshape(&sample, SECTION_KEPT, 16384, sizeof(struct journal_launch));
    struct journal_evidence *evidence = sample_reshape(&sample, SECTION_EVIDENCE, 1024, sizeof *evidence);
    for (int i = 0; i < 1024; i++) {
        evidence[i].kind = (uint32_t)_i;
        evidence[i].refusal = REFUSAL_GRID_X;
        evidence[i].kept_count = UINT32_MAX;
    }
    ck_assert_ptr_null(journal_parse(&report.arena, sample.header, sample.size, &journal));
    journals_diagnose(journals_begin(&report, JOURNALS_AFTERWARDS), &journal, NULL);
    ck_assert_uint_gt(report.findings.count, 0);
    ck_assert_int_eq(report.partial, !journal_spend(&journal, 0));
    if (_i == EVIDENCE_DAMAGE)
        ck_assert(report.partial);
    arena_release(&report.arena);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_cut_at_any_length_is_an_error_or_a_partial_report);
    tcase_add_test(tests, the_command_says_that_a_journal_is_cut);
    tcase_add_test(tests, foreign_files_are_refused);
    tcase_add_test(tests, a_newer_version_is_refused_by_name);
    tcase_add_test(tests, a_journal_past_the_limit_is_refused);
    tcase_add_test(tests, fields_and_sections_that_a_later_release_adds_are_skipped);
    tcase_add_test(tests, fields_that_an_earlier_release_lacks_read_as_zero);
    tcase_add_test(tests, hostile_names_stay_text);
    tcase_add_test(tests, a_hostile_path_is_one_word_in_a_suggested_command);
    tcase_add_loop_test(tests, a_small_journal_cannot_ask_for_endless_work, 0, EVIDENCE_HANG + 1);
}
