#include "tools/commands/job_flags.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/doctor/core_choice.h"
#include "tools/job/environment.h"
#include "tools/job/preload.h"
#include "tools/text/text.h"

bool job_flags_ask_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc && *argv[i] == '-' && strcmp(argv[i], "--") != 0;
         i += strchr(argv[i], '=') ? 1 : 2)
        if (flags_is_help(argv[i]))
            return true;
    return false;
}

/* `word` is the flag as it was typed, so options_find refuses the abbreviations that getopt_long accepts. */
static bool take_flag(struct arena *arena, const struct flag *own, const char *word, const char *value)
{
    struct option_error error;
    const char *spelling = arena_copy_n(arena, word, strcspn(word, "="));
    while (own->name && strcmp(spelling, arena_printf(arena, "--%s", own->name)) != 0)
        own++;
    const struct option_row *row = own->name ? NULL : options_find(spelling, &error);
    if (!own->name && !row)
        text_complain("%s", error.text);
    else if (!value || (!strchr(word, '=') && strcmp(value, "--") == 0))
        text_complain("%s needs a value: %s", word, row ? row->values : "a number");
    else
        return row ? environment_take_flag(arena, row, value) : (*own->value = value) != NULL;
    return false;
}

int job_flags_take(struct arena *arena, int argc, char **argv, const struct flag *own,
                   struct options *options)
{
    LIST(struct option) known = {0};
    for (size_t i = 0; i < option_row_count; i++)
        *LIST_ADD(arena, &known) = (struct option){option_rows[i].name, .has_arg = required_argument};
    for (const struct flag *flag = own; flag->name; flag++)
        *LIST_ADD(arena, &known) = (struct option){flag->name, .has_arg = required_argument};
    (void)LIST_ADD(arena, &known);
    /* A lone "-" is a mistyped "--", not the job's command. */
    for (int at = optind;
         getopt_long(argc, argv, "+:", known.items, NULL) != -1 || (at < argc && strcmp(argv[at], "-") == 0);
         at = optind)
        if (!take_flag(arena, own, argv[at], optarg))
            return 0;
    if (optind == argc)
        text_complain("%s needs a command, as in: cufence %s -- python train.py", argv[0], argv[0]);
    return optind < argc && environment_load(options) ? optind : 0;
}

static const char *new_run_name(struct arena *arena)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return arena_printf(arena, "%" PRIx64 "-%x", (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
                        (unsigned)getpid());
}

const char *job_flags_prepare(struct arena *arena, const struct options *options)
{
    const char *library = preload_find_library(arena), *name = new_run_name(arena);
    if (library && options->core == CORE_AUTO && core_choice_wants_dumps(arena, options->evidence)) {
        setenv("CUFENCE_CORE", "on", 1);
        text_complain("only a core dump can locate a fault here, so one will abort the job; --core off "
                      "avoids that");
    }
    if (!library || !preload_set(arena, library))
        return NULL;
    environment_anchor(arena, options);
    setenv(OPTIONS_RUN_VARIABLE, name, 1);
    return name;
}
