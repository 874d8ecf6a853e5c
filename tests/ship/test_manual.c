/* The pages in docs say what the command does today. */
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/model/finding.h"

START_TEST(the_options_page_is_current)
{
    struct outcome difference = process_run(
        "cufence run --help | awk -f $ROOT/tools/packaging/options.awk | diff $ROOT/docs/options.md -");
    ck_assert_msg(difference.status == 0, "run make options-page:\n%.1000s", difference.out);
}
END_TEST

START_TEST(every_kind_is_in_the_schema_and_the_manual)
{
    const char *schema = process_run("cat $ROOT/docs/json-schema.json").out;
    const char *headings = process_run("grep '^#' $ROOT/docs/findings.md").out;
#define X(enumerator, name, ...)                \
    ck_assert_contains(schema, "\"" name "\""); \
    ck_assert_contains(headings, "`" name "`");
    FINDING_KINDS(X)
#undef X
}
END_TEST

/* Recorded journals, the names that they had, and the pages that show them. */
static const char *const walked[][3] = {{"triton-tma", "g1-1709", "docs/walkthroughs.md"},
                                        {"misaligned", "g1-4206", "docs/walkthroughs.md"},
                                        {"freed", "g1-2319", "docs/walkthroughs.md"},
                                        {"named", "g1-3586", "docs/walkthroughs.md"},
                                        {"named", "g1-3586", "README.md"},
                                        {"library", "g1-3439", "docs/reports.md"},
                                        {"cutlass", "g1-2164", "docs/confirm.md"}};

START_TEST(a_walkthrough_shows_the_report_on_its_journal)
{
    const char *finding = process_run("name=cufence-logs/%s; install -D $ROOT/tests/journal/data/%s $name; "
                                      "cufence report $name | sed '/^SUMMARY/q'",
                                      walked[_i][1], walked[_i][0])
                              .out;
    ck_assert_contains(finding, "SUMMARY");
    ck_assert_msg(strstr(process_run("cat $ROOT/%s", walked[_i][2]).out, finding), "%s should have:\n%.3000s",
                  walked[_i][2], finding);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, the_options_page_is_current);
    tcase_add_test(tests, every_kind_is_in_the_schema_and_the_manual);
    tcase_add_loop_test(tests, a_walkthrough_shows_the_report_on_its_journal, 0, COUNT(walked));
}
