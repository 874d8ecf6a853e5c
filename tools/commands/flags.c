#include "tools/commands/flags.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/shared/options/nearest.h"
#include "tools/commands/commands.h"
#include "tools/text/text.h"

enum {
    MOST_FLAGS = 32,
    OPERAND = 1,     /* getopt_long's code for one, when its option string starts with '-' */
    FIRST_FLAG = 256 /* the code of flags[0], above those of all characters */
};

bool flags_is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static void complain_unknown(const char *word, const struct flag *flags)
{
    char name[64];
    const char *names[MOST_FLAGS + 1] = {"help"}, *bare = word + strspn(word, "-");
    size_t count = 1;
    for (; flags->name && count <= MOST_FLAGS; flags++)
        names[count++] = flags->name;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    text_complain("unknown option %s; did you mean --%s?", word, nearest_word(name, names, count));
}

/* `code` is what getopt_long made of `word`. It accepts any unique prefix of a name; that is refused here,
 * because a script that relied on one would break when a flag is added. */
static bool take_flag(const struct flag *flags, int code, const char *word)
{
    int index = (code >= FIRST_FLAG ? code : optopt) - FIRST_FLAG;
    if (index < 0 || strcspn(word, "=") != strlen("--") + strlen(flags[index].name)) {
        complain_unknown(word, flags);
        return false;
    }
    const struct flag *flag = &flags[index];
    if (code < FIRST_FLAG)
        text_complain("--%s %s", flag->name, flag->on ? "takes no value" : "needs a value");
    else if (flag->on)
        *flag->on = true;
    else
        *flag->value = optarg;
    return code >= FIRST_FLAG;
}

bool flags_parse(int argc, char **argv, const struct flag *flags, const char *help, int *operands,
                 int *status)
{
    struct option known[MOST_FLAGS + 1] = {0};
    for (int i = 0; i < MOST_FLAGS && flags[i].name; i++)
        known[i] = (struct option){flags[i].name, flags[i].on ? no_argument : required_argument,
                                   .val = FIRST_FLAG + i};
    *operands = 0;
    *status = STATUS_TROUBLE;
    for (int at = optind, code; (code = getopt_long(argc, argv, "-:", known, NULL)) != -1; at = optind) {
        if (code == OPERAND) {
            argv[++*operands] = optarg;
        } else if (flags_is_help(argv[at])) {
            fputs(help, stdout);
            *status = STATUS_CLEAN;
            return false;
        } else if (!take_flag(flags, code, argv[at])) {
            return false;
        }
    }
    while (optind < argc) /* all that follows "--" */
        argv[++*operands] = argv[optind++];
    return true;
}

bool flags_number(const char *flag, const char *text, double least, bool whole, double *number)
{
    enum {
        MOST = 1000000
    };
    char *rest;
    if (!text)
        return true;
    *number = strtod(text, &rest);
    if (rest != text && !*rest && *number >= least && *number <= MOST && (!whole || *number == (int)*number))
        return true;
    text_complain("--%s needs a%s number from %g to %d, not '%s'", flag, whole ? " whole" : "", least, MOST,
                  text);
    return false;
}
