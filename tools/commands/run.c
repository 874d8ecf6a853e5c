#include <signal.h>
#include <stdio.h>

#include "tools/commands/commands.h"
#include "tools/commands/job_flags.h"
#include "tools/job/child.h"
#include "tools/job/final_report.h"
#include "tools/model/exit_status.h"
#include "tools/render/wrap.h"

static void help(void)
{
    fputs("usage: cufence run [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
          "Runs a job, and every process that it starts, under cufence. Findings go to standard error.\n"
          "The exit status is the job's own, unless that is 0 and there is an error finding.\n"
          "Each option is also a variable: --mode is CUFENCE_MODE.\n\n",
          stdout);
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        printf("  --%s %s%s%s%s\n", row->name, row->values, *row->initial ? "  (default " : "", row->initial,
               *row->initial ? ")" : "");
        wrap_print(stdout, "      ", 6, row->help);
    }
    fputs("\nexamples:\n"
          "  cufence run -- python train.py\n"
          "  cufence run --mode strict --align 4 -- pytest tests/test_kernels.py\n",
          stdout);
}

static int run(struct arena *arena, int argc, char **argv)
{
    static struct options options;
    int command = job_flags_take(arena, argc, argv, &(struct flag){0}, &options);
    const char *name = command ? job_flags_prepare(arena, &options) : NULL;
    if (!name)
        return STATUS_TROUBLE;
    struct job_end job = child_run(argv + command);
    signal(SIGPIPE, SIG_IGN); /* a closed standard error must not change the status */
    bool failed = final_report_print(options.dir, name, &job);
    return job_end_is_success(&job) && failed ? (int)options.exitcode : child_end_alike(job.status);
}

int run_command(int argc, char **argv)
{
    if (job_flags_ask_for_help(argc, argv)) {
        help();
        return STATUS_CLEAN;
    }
    struct arena arena = {0};
    int status = run(&arena, argc, argv);
    arena_release(&arena);
    return status;
}
