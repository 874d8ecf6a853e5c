#include "tools/commands/flags.h"

#include <string.h>

#include "interpose/shared/options/nearest.h"
#include "tools/commands/commands.h"
#include "tools/text/text.h"

enum {
    MOST_FLAGS = 32
};

static const struct flag *find(const char *word, const struct flag *flags)
{
    char name[64];
    const char *names[MOST_FLAGS] = {"help"};
    size_t count = 1;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + strspn(word, "-"), "="),
             word + strspn(word, "-"));
    for (; flags->name && count < MOST_FLAGS; flags++) {
        if (text_starts_with(word, "--") && strcmp(flags->name, name) == 0)
            return flags;
        names[count++] = flags->name;
    }
    text_complain("unknown option %s; did you mean --%s?", word, nearest_word(name, names, count));
    return NULL;
}

bool flags_parse(int argc, char **argv, const struct flag *flags, const char *help, int *operands,
                 int *status)
{
    bool only_operands = false;
    *operands = 0;
    *status = STATUS_TROUBLE;
    for (int i = 1; i < argc; i++) {
        char *word = argv[i];
        if (only_operands || word[0] != '-' || !word[1]) {
            argv[++*operands] = word;
            continue;
        }
        if (strcmp(word, "--") == 0) {
            only_operands = true;
            continue;
        }
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            fputs(help, stdout);
            *status = STATUS_CLEAN;
            return false;
        }
        const struct flag *flag = find(word, flags);
        const char *equals = strchr(word, '=');
        if (!flag)
            return false;
        if (flag->on ? equals != NULL : !equals && i + 1 == argc) {
            text_complain("--%s %s", flag->name, flag->on ? "takes no value" : "needs a value");
            return false;
        }
        if (flag->on)
            *flag->on = true;
        else
            *flag->value = equals ? equals + 1 : argv[++i];
    }
    return true;
}
