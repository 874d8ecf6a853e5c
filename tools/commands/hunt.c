#include "tools/hunt/hunt.h"

#include <stdio.h>

#include "tools/commands/commands.h"
#include "tools/commands/job_flags.h"
#include "tools/job/preload.h"
#include "tools/model/exit_status.h"
#include "tools/text/text.h"

static const char help[] =
    "usage: cufence hunt [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
    "Runs a job as often as it takes to find its bug, with other layouts and fills of its memory,\n"
    "and ends with one report. That is also left as hunt.json in the --dir folder.\n\n"
    "The job's side effects repeat in every run: files that it writes, requests that it sends.\n"
    "Its output goes to files there, and it gets standard input only if that is a file.\n\n"
    "  --runs N              at most this many runs (40)\n"
    "  --time-limit SECONDS  for all of them together (3600)\n"
    "  --capture PATTERN     if nothing is found, replay these kernels under compute-sanitizer\n\n"
    "It also takes the other options of cufence run, for its first run and as far as later ones allow.\n"
    "Exits 0 when nothing is found, 1 on an error finding, 2 when it could not work.\n\n"
    "examples:\n"
    "  cufence hunt -- python train.py --steps 3\n"
    "  cufence hunt --runs 8 --time-limit 600 -- ./solver small.mesh\n";

static int hunt(struct arena *arena, int argc, char **argv)
{
    static struct options options;
    const char *runs = NULL, *time_limit = NULL;
    const struct flag own[] = {{"runs", .value = &runs}, {"time-limit", .value = &time_limit}, {0}};
    double most_runs = 40, seconds = 3600;
    int command = job_flags_take(arena, argc, argv, own, &options);
    if (!command || !flags_number("runs", runs, 1, true, &most_runs) ||
        !flags_number("time-limit", time_limit, 0.001, false, &seconds))
        return STATUS_TROUBLE;
    if (options.mode == MODE_RECORD) {
        text_complain("hunt changes how memory is laid out, which --mode record forbids");
        return STATUS_TROUBLE;
    }
    const char *name = job_flags_prepare(arena, &options);
    return name ? hunt_run(&(struct hunt_request){argv + command, &options, name, (size_t)most_runs, seconds})
                : STATUS_TROUBLE;
}

int hunt_command(int argc, char **argv)
{
    if (job_flags_ask_for_help(argc, argv)) {
        fputs(help, stdout);
        return STATUS_CLEAN;
    }
    preload_restart_without(argc, argv);
    struct arena arena = {0};
    int status = hunt(&arena, argc, argv);
    arena_release(&arena);
    return status;
}
