/* `cufence run`. */
#include <fnmatch.h>
#include <signal.h>
#include <stddef.h>

#include "interpose/shared/journal/format.h"
#include "tests/process/shell.h"

#define RUN SIMULATED "ulimit -c 0; cufence run "

static const struct {
    const char *arguments;
    int status, reports;
} statuses[] = {
    {"-- true", 0, 0},
    {"sh -c 'exit 7'", 7, 0},
    {"-- " JOBS "endings", 0, 0},
    {"-- " JOBS "endings vanish", 0, 0},
    {"-- " JOBS "endings overrun_silently", 66, 1},
    {"-- " JOBS "endings overrun_silently vanish", 66, 1},
    {"-- " JOBS "endings refuse_launch vanish", 66, 1},
    {"-- " JOBS "endings overrun_silently fail", 3, 1},
    {"-- " JOBS "endings fault abort", 128 + SIGABRT, 1},
    {"--exitcode 5 -- " JOBS "endings overrun_silently", 5, 1},
    {"--exitcode=0 -- " JOBS "endings overrun_silently", 0, 1},
    {"-- sh -c 'mkdir other; cd other; " JOBS "endings fault; exit 0'", 66, 1},
    {"-- no-such-command", 127, 0},
    {"-- /etc/passwd", 126, 0},
};

START_TEST(the_status_is_the_jobs_unless_that_hides_a_finding)
{
    struct outcome job = process_run(RUN "%s", statuses[_i].arguments);
    ck_assert_status(job, statuses[_i].status);
    ck_assert_int_eq(shell_occurrences(job.err, "SUMMARY: cufence"), statuses[_i].reports);
    ck_assert_str_eq(job.out, "");
    if (job.status == 127)
        ck_assert_contains(job.err, "cannot run no-such-command: No such file or directory");
}
END_TEST

START_TEST(an_earlier_runs_finding_does_not_count)
{
    struct outcome job =
        process_run(RUN "-- " JOBS "endings fault 2>/dev/null; cufence run -- " JOBS "endings");
    ck_assert_status(job, 0);
    ck_assert_contains(job.err, "no findings");
}
END_TEST

START_TEST(work_that_a_successful_job_leaves_behind_is_not_mentioned)
{
    struct outcome job = process_run(RUN "-- " JOBS "endings spin vanish");
    ck_assert_status(job, 0);
    ck_assert_contains(job.err, "no findings in 1 launch");
    ck_assert_lacks(job.err, "spin_until");
}
END_TEST

START_TEST(standard_streams_are_the_jobs)
{
    struct outcome job = process_run(
        "printf 'a\\0b\\n' | cufence run -- sh -c 'tr \"\\0\" -; echo \"$1\" >&2' sh '--mode $x'; ls -A");
    ck_assert_status(job, 0);
    ck_assert_str_eq(job.out, "a-b\n");
    ck_assert_str_eq(job.err, "--mode $x\n");
}
END_TEST

START_TEST(death_by_a_signal_is_not_turned_into_a_status)
{
    struct outcome job = process_run("python3 -c \"import subprocess; print(subprocess.call(['cufence', "
                                     "'run', 'sh', '-c', 'kill -TERM \\$\\$']))\"");
    ck_assert_str_eq(job.out, "-15\n");
}
END_TEST

#define ENDINGS JOBS "endings "
/* The shell's own word on a death would come before the summary. */
#define IN_SHELL(script) "sh -c 'exec 2>/dev/null; " script "'"
#define OUT_OF_MEMORY \
    "cufence: one possible sender is the host's out-of-memory killer; dmesg would show that\n"
#define NO_JOURNAL "cufence: the job left no journal"
#define NO_ERROR "cufence: no GPU error was seen in "
#define LOST "died of a signal or called _exit\n"

/* Each summary is a pattern for fnmatch. */
static const struct {
    const char *command;
    int status;
    const char *summary;
} deaths[] = {
    {ENDINGS "abort", 134, "cufence: the job died of SIGABRT (Aborted)*\n" NO_ERROR "0 launches*"},
    {ENDINGS "segfault", 139, "cufence: the job died of SIGSEGV (Segmentation fault)*\n" NO_ERROR "*"},
    {ENDINGS "be_killed", 137, "cufence: the job died of SIGKILL (Killed)\n" OUT_OF_MEMORY NO_ERROR "*"},
    {ENDINGS "spin be_killed", 137, "cufence: the job died of SIGKILL*spin_until*SIGKILL*"},
    {ENDINGS "fault abort", 134, "*SUMMARY: *\ncufence: the job died of SIGABRT*\ncufence: 1 launch;*"},
    {IN_SHELL("kill -TERM $$"), 143, "cufence: the job died of SIGTERM (Terminated)\n" NO_JOURNAL "*"},
    {IN_SHELL("kill -37 $$"), 165, "cufence: the job died of SIGRTMIN+3 (Real-time signal 3)\n*"},
    {IN_SHELL("exit 137"), 137,
     "cufence: the job exited with status 137, which is how a shell reports SIGKILL (Killed)\n" OUT_OF_MEMORY
         NO_JOURNAL "*"},
    {IN_SHELL(ENDINGS "abort; exit $?"), 134,
     "cufence: the job exited with status 134, which is how a shell reports SIGABRT (Aborted)\n"
     "cufence: process * (endings) " LOST NO_ERROR "*"},
    {IN_SHELL("RANK=2 " ENDINGS "segfault; exit 1"), 1,
     "cufence: process * (endings, rank 2) " LOST NO_ERROR "*"},
    {IN_SHELL(ENDINGS "be_killed; exit 0"), 0,
     "cufence: process * (endings) " LOST "cufence: no findings in *"},
    {IN_SHELL("for i in 1 2 3 4 5 6; do " ENDINGS "be_killed; done; exit 1"), 1,
     "cufence: process *" LOST "cufence: 2 other processes recorded no exit either\n" NO_ERROR "*"},
    /* Nothing died in these. 145 would be SIGCHLD, which ends no process. */
    {IN_SHELL("exit 128"), 128, ""},
    {IN_SHELL("exit 145"), 145, ""},
    {IN_SHELL("exit 255"), 255, ""},
    {ENDINGS "fail", 3, "cufence: no findings in *"},
    {ENDINGS "vanish", 0, "cufence: no findings in *"},
    {IN_SHELL(ENDINGS "fail; exit 1"), 1, "cufence: no findings in *"},
};

#define ck_assert_matches(text, pattern) \
    ck_assert_msg(fnmatch(pattern, text, 0) == 0, "%.2500s\ndoes not match\n%s", text, pattern)

START_TEST(the_summary_starts_with_what_died)
{
    struct outcome job = process_run(RUN "-- %s 2>err; status=$?; cat err; exit $status", deaths[_i].command);
    ck_assert_status(job, deaths[_i].status);
    ck_assert_matches(job.out, deaths[_i].summary);
    ck_assert_lacks(job.out, "machine");
    ck_assert_int_eq(shell_occurrences(job.out, "out-of-memory"), job.status == 128 + SIGKILL);
}
END_TEST

START_TEST(a_signal_that_was_passed_on_is_told_from_the_jobs_own)
{
    struct outcome job = process_run(AWAIT "set -m; cufence run -- sh -c ': >ready; exec sleep 1000' & "
                                           "await test -e ready; kill -INT $!; wait $!");
    ck_assert_status(job, 128 + SIGINT);
    ck_assert_contains(job.err,
                       "cufence: the job died of SIGINT (Interrupt), which was sent to cufence run\n");
}
END_TEST

/* `cufence run` adopts the worker, as it does when it is a container's first process, and never reaps it. */
START_TEST(a_dead_worker_counts_before_it_is_reaped)
{
    static const char adopt[] = "import ctypes, os, sys\n"
                                "PR_SET_CHILD_SUBREAPER = 36\n"
                                "ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)\n"
                                "os.execvp(sys.argv[1], sys.argv[1:])\n",
                      server[] = "import os, sys\n"
                                 "worker = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])\n"
                                 "os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)\n";
    process_write("adopt.py", adopt, strlen(adopt));
    process_write("server.py", server, strlen(server));
    struct outcome job =
        process_run(SIMULATED "python3 adopt.py cufence run -- python3 server.py " ENDINGS "be_killed");
    ck_assert_status(job, 0);
    ck_assert_matches(job.err, "cufence: process * (endings) " LOST "*");
}
END_TEST

START_TEST(a_worker_that_outlives_the_job_is_not_called_dead)
{
    static const char script[] = AWAIT ENDINGS "await_file & echo $! >worker; "
                                               "await compgen -G 'cufence-logs/*' >/dev/null; "
                                               "await cufence report cufence-logs &>/dev/null; exit 1";
    process_write("job", script, strlen(script));
    struct outcome job = process_run(RUN "-- bash job; status=$?; kill -9 $(<worker); exit $status");
    ck_assert_status(job, 1);
    ck_assert_matches(job.err, "cufence: no findings in *");
}
END_TEST

/* A journal whose host is wiped is not from this machine. */
START_TEST(a_worker_elsewhere_is_doubted_only_if_the_job_fails)
{
    struct outcome job = process_run(
        RUN "-- " IN_SHELL(
            ENDINGS
            "be_killed; dd if=/dev/zero of=$(ls cufence-logs/*) bs=1 seek=%zu count=4 conv=notrunc; exit %d"),
        offsetof(struct journal_header, host), _i);
    ck_assert_status(job, _i);
    const char *summary =
        _i ? "cufence: process * recorded no exit, and may still run on *" : "cufence: no findings in *";
    ck_assert_matches(job.err, summary);
}
END_TEST

static const char *const signals[] = {"TERM", "INT", "HUP", "USR1", "USR2", "URG", "PWR", "RTMIN+3"};

START_TEST(a_signal_is_passed_on)
{
    struct outcome job = process_run(AWAIT "set -m; cufence run -- bash -c 'trap \"exit 42\" %s; : >ready; "
                                           "for ((i = 0; i < 2000; i++)); do sleep 0.05; done' & "
                                           "await test -e ready; kill -%s $!; wait $!",
                                     signals[_i], signals[_i]);
    ck_assert_status(job, 42);
}
END_TEST

START_TEST(ignored_and_blocked_signals_are_inherited)
{
    const char *show = "grep -E 'Sig(Blk|Ign)' /proc/self/status";
    struct outcome plain = process_run("trap '' HUP CHLD; %s", show),
                   job = process_run("trap '' HUP CHLD; cufence run -- %s", show);
    ck_assert_status(job, 0);
    ck_assert_str_eq(job.out, plain.out);
}
END_TEST

START_TEST(the_job_does_not_outlive_a_killed_run)
{
    struct outcome job = process_run(
        AWAIT "mkfifo held; cufence run -- sh -c ': >ready; exec sleep 1000' >held & exec 3<held; "
              "await test -e ready; kill -9 $!; timeout 100 cat <&3");
    ck_assert_status(job, 0);
}
END_TEST

START_TEST(other_preloads_stay_and_ours_is_there_once)
{
    struct outcome job =
        process_run("LD_PRELOAD=" JOBS "libinterposer.so cufence run -- cufence run -- printenv LD_PRELOAD");
    ck_assert_contains(job.out, "libinterposer.so:");
    ck_assert_int_eq(shell_occurrences(job.out, "libcufence.so"), 1);
}
END_TEST

static const struct {
    const char *variables, *flags, *message;
} mistakes[] = {
    {"", "--mdoe strict", "unknown option --mdoe; did you mean --mode?"},
    {"", "--mode stirct", "did you mean strict?"},
    {"", "--leaks=true", "did you mean on?"},
    {"", "--align 100", "did you mean 128?"},
    {"", "--evidence marks,kernel_log", "did you mean kernel-log?"},
    {"", "--budget 200%", "--budget cannot be \"200%\""},
    {"", "--hang -1", "--hang cannot be \"-1\": it takes off|SECONDS"},
    {"", "--exitcode 256", "it takes 0..255"},
    {"", "--dir ''", "--dir cannot be \"\""},
    {"", "--mode", "--mode needs a value"},
    {"", "--mode $'\\e[2J'", "\\x1b[2J"},
    {"", "--suppress absent", "cannot read the suppression file absent"},
    {"CUFENCE_POOL=keep", "", "unknown option CUFENCE_POOL; did you mean CUFENCE_POOLS?"},
    {"CUFENCE_MDOE=strict", "", "unknown option CUFENCE_MDOE; did you mean CUFENCE_MODE?"},
    {"CUFENCE_mode=strict", "", "did you mean CUFENCE_MODE?"},
    {"CUFENCE_EXIT_CODE=1", "", "did you mean CUFENCE_EXITCODE?"},
    {"CUFENCE_SUPRES=known", "", "did you mean CUFENCE_SUPPRESS?"},
    {"CUFENCE_GUARD=befor", "",
     "CUFENCE_GUARD cannot be \"befor\": it takes after|before|none|auto; did you mean before?"},
};

START_TEST(a_mistake_is_named_and_nothing_runs)
{
    struct outcome job =
        process_run("%s cufence run %s -- echo ran", mistakes[_i].variables, mistakes[_i].flags);
    ck_assert_status(job, 2);
    ck_assert_contains(job.err, mistakes[_i].message);
    ck_assert_str_eq(job.out, "");
}
END_TEST

static const char *const strangers[] = {"HOME", "ROOT", "BIN", "VERSION", "LIBRARY_PATH"};

START_TEST(a_variable_that_resembles_no_option_gets_one_warning)
{
    struct outcome job = process_run("export CUFENCE_%s=/x; " RUN "-- " ENDINGS, strangers[_i]);
    ck_assert_status(job, 0);
    ck_assert_matches(job.err, "cufence: CUFENCE_* is not an option (ignored)\ncufence: no findings in *");
    ck_assert_int_eq(shell_occurrences(job.err, "ignored"), 1);
    job = process_run(SIMULATED "CUFENCE_%s=/x " PRELOADED ENDINGS, strangers[_i]);
    ck_assert_matches(job.err, "cufence: CUFENCE_* is not an option (ignored)\n");
}
END_TEST

/* The line that silences the finding of that step. */
static const char *line_for(const char *step)
{
    process_run(RUN "--dir %s -- " ENDINGS "%s", step, step);
    return json_text_at(shell_report(step), "findings.0.suppress");
}

static const char *const comments[] = {"\t# why",      " #why",         "#why",        " #",
                                       "\t#\tsee a:1", " // why",       " # pad=wide", " pad=1M\t# why",
                                       " pad=1M#why",  " ## why # not", " #1234\r"};

/* The library acts on the first line, and the command on the second. */
START_TEST(a_comment_may_follow_a_suppression)
{
    FILE *file = fopen(process_write("known", "", 0), "w");
    fprintf(file, "// known\n%s%s\n%s%s\n", line_for("fault"), comments[_i], line_for("refuse_launch"),
            comments[_i]);
    fclose(file);
    struct outcome job = process_run(RUN "--suppress known -- " ENDINGS "refuse_launch fault");
    ck_assert_status(job, 0);
    ck_assert_lacks(job.err, "matched nothing");
}
END_TEST

START_TEST(lines_that_matched_in_no_process_are_named)
{
    const char *padding = line_for("fault"), *hiding = line_for("refuse_launch");
    FILE *file = fopen(process_write("known", "", 0), "w");
    fprintf(file, "# known\n%s\nout-of-bounds take #2.py:7 # gone\n%s\nleak%s\n", padding, hiding,
            strchr(padding, ' '));
    fclose(file);
    struct outcome job = process_run(RUN "--suppress known -- sh -c '" ENDINGS "; " ENDINGS "fault; " ENDINGS
                                         "refuse_launch; " ENDINGS "'");
    ck_assert_status(job, 0);
    ck_assert_matches(job.err, "*\ncufence: Suppression line 3 matched nothing: out-of-bounds take #2.py:7\n"
                               "cufence: Suppression line 5 matched nothing: leak native:*");
    ck_assert_int_eq(shell_occurrences(job.err, "matched nothing"), 2);
    job = process_run("seq -f 'leak a.py:%%g' 12 >>known; " RUN "--suppress known -- " ENDINGS);
    ck_assert_status(job, 0);
    ck_assert_matches(job.err,
                      "*line 2 matched*line 4 matched*\ncufence: 6 other lines matched nothing either.\n");
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, the_status_is_the_jobs_unless_that_hides_a_finding, 0, COUNT(statuses));
    tcase_add_test(tests, an_earlier_runs_finding_does_not_count);
    tcase_add_test(tests, work_that_a_successful_job_leaves_behind_is_not_mentioned);
    tcase_add_test(tests, standard_streams_are_the_jobs);
    tcase_add_test(tests, death_by_a_signal_is_not_turned_into_a_status);
    tcase_add_loop_test(tests, the_summary_starts_with_what_died, 0, COUNT(deaths));
    tcase_add_test(tests, a_signal_that_was_passed_on_is_told_from_the_jobs_own);
    tcase_add_test(tests, a_dead_worker_counts_before_it_is_reaped);
    tcase_add_test(tests, a_worker_that_outlives_the_job_is_not_called_dead);
    tcase_add_loop_test(tests, a_worker_elsewhere_is_doubted_only_if_the_job_fails, 0, 2);
    tcase_add_loop_test(tests, a_signal_is_passed_on, 0, COUNT(signals));
    tcase_add_test(tests, ignored_and_blocked_signals_are_inherited);
    tcase_add_test(tests, the_job_does_not_outlive_a_killed_run);
    tcase_add_test(tests, other_preloads_stay_and_ours_is_there_once);
    tcase_add_loop_test(tests, a_mistake_is_named_and_nothing_runs, 0, COUNT(mistakes));
    tcase_add_loop_test(tests, a_variable_that_resembles_no_option_gets_one_warning, 0, COUNT(strangers));
    tcase_add_loop_test(tests, a_comment_may_follow_a_suppression, 0, COUNT(comments));
    tcase_add_test(tests, lines_that_matched_in_no_process_are_named);
}
