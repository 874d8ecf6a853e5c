/* What all commands have in common. */
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/commands/commands.h"

static const char *const reports[] = {
    "cufence --version",
    "cufence report $ROOT/tests/journal/data/triton",
    "cufence report $ROOT/tests/logs/samples/thrust.log",
    "echo hello | cufence report -",
    "cufence report --json $ROOT/tests/logs/samples/thrust.log",
    "cufence inspect --json --arch sm_90 $BUILD/bin/cufence",
    "cufence doctor",
    "cufence doctor --json",
    "cufence run -- $BUILD/examples/driver/write_in_slack correct",
    "eval \"$(cufence env)\"; $BUILD/examples/driver/write_in_slack",
};

START_TEST(every_report_has_the_version)
{
    const char *version = process_run("printf %%s $(cat $ROOT/VERSION)").out;
    ck_assert_contains(version, ".");
    ck_assert_contains(process_run("export LD_LIBRARY_PATH=$BUILD/sim; { %s; } 2>&1", reports[_i]).out,
                       version);
}
END_TEST

static const char *const names[] = {
#define X(name, ...) name,
    COMMANDS(X)
#undef X
};

START_TEST(every_command_has_help_with_examples)
{
    struct outcome help = process_run("cufence %s --help", names[_i]);
    ck_assert_int_eq(help.status, 0);
    ck_assert_contains(help.out, "\nexamples:\n  ");
    ck_assert_str_eq(process_run("cufence help %s", names[_i]).out, help.out);
}
END_TEST

#define LOG " $ROOT/tests/logs/samples/thrust.log"

static const struct {
    const char *words;
    int status;
    const char *printed;
} command_lines[] = {
    {"report" LOG " --json", 1, "\"findings\""},
    {"report -- --json", 2, "cannot read --json"},
    {"report --js" LOG, 2, "unknown option --js; did you mean --json?"},
    {"report -json" LOG, 2, "unknown option -json; did you mean --json?"},
    {"report --json=yes" LOG, 2, "--json takes no value"},
    {"report" LOG " -h", 0, "usage: cufence report"},
    {"inspect x --arch", 2, "--arch needs a value"},
    {"inspect x --ar", 2, "unknown option --ar; did you mean --arch?"},
    {"env --mode=strict", 0, "CUFENCE_MODE='strict'"},
    {"env --p", 2, "unknown option --p; did you mean --pools?"},
    {"run --mode=strict --align 4 printenv CUFENCE_MODE CUFENCE_ALIGN", 0, "strict\n4\n"},
    {"run echo --mode --help", 0, "--mode --help\n"},
    {"run --mod strict true", 2, "unknown option --mod; did you mean --mode?"},
    {"run --mode -- true", 2, "--mode needs a value: guard|strict|record"},
    {"run - true", 2, "unknown option -;"},
    {"run --wrong flag --help", 0, "usage: cufence run"},
};

/* Left to its defaults, getopt_long would take abbreviations and heed POSIXLY_CORRECT. */
START_TEST(flags_are_spelled_out_and_stand_where_the_help_says)
{
    struct outcome outcome = process_run("POSIXLY_CORRECT=1 cufence %s 2>&1", command_lines[_i].words);
    ck_assert_contains(outcome.out, command_lines[_i].printed);
    ck_assert_int_eq(outcome.status, command_lines[_i].status);
}
END_TEST

static const char *const terminals[][2] = {
    {"TERM=xterm NO_COLOR=", "\033[1;31mcufence: "},
    {"TERM=xterm NO_COLOR=1", "cufence: "},
    {"TERM=dumb NO_COLOR=", "cufence: "},
};

START_TEST(a_terminal_gets_colour_unless_it_declines)
{
    const char *shown = process_run("%s python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "
                                    "cufence report $ROOT/tests/logs/samples/thrust.log",
                                    terminals[_i][0])
                            .out;
    ck_assert_ptr_eq(strstr(shown, terminals[_i][1]), shown);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, every_report_has_the_version, 0, COUNT(reports));
    tcase_add_loop_test(tests, every_command_has_help_with_examples, 0, COUNT(names));
    tcase_add_loop_test(tests, flags_are_spelled_out_and_stand_where_the_help_says, 0, COUNT(command_lines));
    tcase_add_loop_test(tests, a_terminal_gets_colour_unless_it_declines, 0, COUNT(terminals));
}
