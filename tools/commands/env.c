#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/job/environment.h"
#include "tools/job/preload.h"
#include "tools/text/text.h"

static const char help[] =
    "usage: cufence env [--plain] [OPTION...]\n\n"
    "Prints the variables that put a job under cufence, with absolute paths, for a shell, a scheduler\n"
    "or a container. What LD_PRELOAD holds already is kept. The options are those of cufence run.\n\n"
    "  --plain  print NAME=VALUE lines without quotes, as an environment file wants them\n\n"
    "examples:\n"
    "  eval \"$(cufence env --mode strict)\"\n"
    "  cufence env --plain --dir /logs > cufence.env\n";

typedef LIST(const char *) name_list;

/* Sets up this process's environment as a job's, and lists the variables that matter. */
static bool prepare(struct arena *arena, name_list *names)
{
    static struct options options;
    if (!environment_load(&options))
        return false;
    const char *library = preload_find_library(arena);
    if (!library || !preload_set(arena, library))
        return false;
    if (!environment_anchor(arena, &options)) {
        text_complain("cannot make paths absolute: %s", strerror(errno));
        return false;
    }
    *LIST_ADD(arena, names) = "LD_PRELOAD";
    if (strchr(library, ' ')) /* preload_set then relies on the search path */
        *LIST_ADD(arena, names) = "LD_LIBRARY_PATH";
    for (size_t i = 0; i < option_row_count; i++) {
        const char *name = environment_variable(arena, &option_rows[i]);
        if (getenv(name))
            *LIST_ADD(arena, names) = name;
    }
    return true;
}

static void print_export(const char *name, const char *value)
{
    printf("export %s='", name);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    puts("'");
}

static bool print(const name_list *names, bool plain)
{
    LIST_EACH (name, names)
        if (plain && strpbrk(text_or_empty(getenv(*name)), "\r\n")) {
            text_complain("%s holds a line break, which --plain cannot write", *name);
            return false;
        }
    LIST_EACH (name, names)
        if (plain)
            printf("%s=%s\n", *name, text_or_empty(getenv(*name)));
        else
            print_export(*name, text_or_empty(getenv(*name)));
    return true;
}

static int env(struct arena *arena, int argc, char **argv)
{
    bool plain = false;
    const char **values = arena_alloc(arena, option_row_count * sizeof *values);
    struct flag *flags = arena_alloc(arena, (option_row_count + 2) * sizeof *flags);
    for (size_t i = 0; i < option_row_count; i++)
        flags[i] = (struct flag){option_rows[i].name, .value = &values[i]};
    flags[option_row_count] = (struct flag){"plain", .on = &plain};
    int operands, status;
    if (!flags_parse(argc, argv, flags, help, &operands, &status))
        return status;
    if (operands) {
        text_complain("env takes only options; to start %s, use cufence run", argv[1]);
        return STATUS_TROUBLE;
    }
    for (size_t i = 0; i < option_row_count; i++)
        if (values[i] && !environment_take_flag(arena, &option_rows[i], values[i]))
            return STATUS_TROUBLE;
    name_list names = {0};
    return prepare(arena, &names) && print(&names, plain) ? STATUS_CLEAN : STATUS_TROUBLE;
}

int env_command(int argc, char **argv)
{
    struct arena arena = {0};
    int status = env(&arena, argc, argv);
    arena_release(&arena);
    return status;
}
