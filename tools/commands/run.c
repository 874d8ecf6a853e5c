#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/doctor/core_choice.h"
#include "tools/job/child.h"
#include "tools/job/environment.h"
#include "tools/job/final_report.h"
#include "tools/job/preload.h"
#include "tools/render/wrap.h"
#include "tools/text/text.h"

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

/* `word` is the flag as it was typed, so options_find refuses the abbreviations that getopt_long accepts. */
static bool take_flag(struct arena *arena, const char *word, const char *value)
{
    struct option_error error;
    const struct option_row *row = options_find(arena_copy_n(arena, word, strcspn(word, "=")), &error);
    if (!row)
        text_complain("%s", error.text);
    else if (!value || (!strchr(word, '=') && strcmp(value, "--") == 0))
        text_complain("%s needs a value: %s", word, row->values);
    else
        return environment_take_flag(arena, row, value);
    return false;
}

/* Moves the flags into the environment, and returns the index of the command; 0 after a complaint. */
static int take_flags(struct arena *arena, int argc, char **argv)
{
    struct option *known = arena_alloc(arena, (option_row_count + 1) * sizeof *known);
    for (size_t i = 0; i < option_row_count; i++)
        known[i] = (struct option){option_rows[i].name, .has_arg = required_argument};
    /* A lone "-" is a mistyped "--", not the job's command. */
    for (int at = optind;
         getopt_long(argc, argv, "+:", known, NULL) != -1 || (at < argc && strcmp(argv[at], "-") == 0);
         at = optind)
        if (!take_flag(arena, argv[at], optarg))
            return 0;
    if (optind == argc)
        text_complain("run needs a command, as in: cufence run -- python train.py");
    return optind < argc ? optind : 0;
}

static const char *new_run_name(struct arena *arena)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return arena_printf(arena, "%" PRIx64 "-%x", (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
                        (unsigned)getpid());
}

static int run(struct arena *arena, int argc, char **argv)
{
    static struct options options;
    int command = take_flags(arena, argc, argv);
    if (!command || !environment_load(&options))
        return STATUS_TROUBLE;
    const char *library = preload_find_library(arena), *name = new_run_name(arena);
    if (library && options.core == CORE_AUTO && core_choice_wants_dumps(arena, options.evidence)) {
        setenv("CUFENCE_CORE", "on", 1);
        text_complain("only a core dump can locate a fault here, so one will abort the job; --core off "
                      "avoids that");
    }
    if (!library || !preload_set(arena, library))
        return STATUS_TROUBLE;
    environment_anchor(arena, &options);
    setenv(OPTIONS_RUN_VARIABLE, name, 1);

    struct job_end job = child_run(argv + command);
    signal(SIGPIPE, SIG_IGN); /* a closed standard error must not change the status */
    bool failed = final_report_print(options.dir, name, &job);
    return job_end_is_success(&job) && failed ? (int)options.exitcode : child_end_alike(job.status);
}

int run_command(int argc, char **argv)
{
    /* Help is given even after a wrong flag, so it is looked for first. Every other flag has a value. */
    for (int i = 1; i < argc && *argv[i] == '-' && strcmp(argv[i], "--") != 0;
         i += strchr(argv[i], '=') ? 1 : 2)
        if (flags_is_help(argv[i])) {
            help();
            return STATUS_CLEAN;
        }
    struct arena arena = {0};
    int status = run(&arena, argc, argv);
    arena_release(&arena);
    return status;
}
