#include "interpose/shared/options/options.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/commands/commands.h"

START_TEST(an_installed_tree_can_be_moved)
{
    struct outcome job = process_run(
        "here=$PWD; (cd $ROOT && tools/packaging/install.sh $BUILD $here/first) && mv first 'sec ond' && "
        "LD_LIBRARY_PATH=$BUILD/sim 'sec ond/bin/cufence' run -- $BUILD/examples/driver/write_in_slack");
    ck_assert_int_eq(job.status, 66);
    ck_assert_contains(job.err, "SUMMARY: cufence: out-of-bounds write");
    ck_assert_contains(process_run("'sec ond/bin/cufence' env").out, "/sec ond/lib/");
    ck_assert_int_eq(process_run("cd 'sec ond'; test -s share/man/man1/cufence.1").status, 0);
}
END_TEST

START_TEST(the_manual_page_has_every_command_and_option)
{
    const char *page = process_run("sed 's/\\\\-/-/g' $BUILD/share/man/man1/cufence.1").out;
#define X(name, ...) ck_assert_contains(page, "usage: cufence " name);
    COMMANDS(X)
#undef X
#define X(name, initial, values, ...) ck_assert_contains(page, "--" #name " " values);
    OPTIONS(X)
#undef X
}
END_TEST

static const char *const completions[][2] = {
    {"rep", "report\n"},        {"run --mo", "--mode\n"},     {"env --mode st", "strict\n"},
    {"report --j", "--json\n"}, {"run -- python --mo", "\n"},
};

START_TEST(bash_completes)
{
    struct outcome offered =
        process_run("bash -c '. $BUILD/share/bash-completion/completions/cufence; COMP_WORDS=(cufence %s); "
                    "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cufence; echo ${COMPREPLY[@]}'",
                    completions[_i][0]);
    ck_assert_str_eq(offered.out, completions[_i][1]);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, an_installed_tree_can_be_moved);
    tcase_add_test(tests, the_manual_page_has_every_command_and_option);
    tcase_add_loop_test(tests, bash_completes, 0, sizeof completions / sizeof *completions);
}
