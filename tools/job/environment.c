#include "tools/job/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interpose/shared/options/nearest.h"
#include "interpose/shared/options/suppression.h"
#include "tools/model/finding.h"
#include "tools/text/text.h"

static void complain(const char *message, bool harmless)
{
    text_complain("%s%s", message, harmless ? " (ignored)" : "");
}

const char *environment_variable(struct arena *arena, const struct option_row *row)
{
    char name[64];
    options_variable(row, name, sizeof name);
    return arena_copy(arena, name);
}

bool environment_take_flag(struct arena *arena, const struct option_row *row, const char *value)
{
    static struct options unused;
    struct option_error error;
    if (options_set(&unused, row, arena_printf(arena, "--%s", row->name), value, &error))
        return setenv(environment_variable(arena, row), value, 1) == 0;
    complain(error.text, false);
    return false;
}

static bool check_suppressions(const char *path)
{
    char *text = suppression_read_file(path), *rest = text;
    struct suppression suppression;
    bool right = text != NULL;
    if (!text)
        text_complain("cannot read the suppression file %s: %s", path,
                      errno == EFBIG    ? "it is larger than 1 MiB"
                      : errno == EILSEQ ? "it is not UTF-8 text"
                                        : strerror(errno));
    for (unsigned line = 1; rest && right; line++) {
        const char *kinds[KIND_COUNT];
        for (int kind = 0; kind < KIND_COUNT; kind++)
            kinds[kind] = finding_kind_name(kind);
        char *words = strsep(&rest, "\n");
        bool pasted = strstr(words, "\u00a0") != NULL;
        enum suppression_line parsed = suppression_parse(words, &suppression);
        const char *nearest =
            parsed == SUPPRESSION_FOUND ? nearest_word(suppression.kind, kinds, KIND_COUNT) : NULL;
        right = parsed == SUPPRESSION_BLANK || (nearest && strcmp(nearest, suppression.kind) == 0);
        if (!right && pasted)
            text_complain("%s:%u has a no-break space; type a plain one in its place", path, line);
        else if (!right && nearest)
            text_complain("%s:%u: unknown kind %s; did you mean %s?", path, line, suppression.kind, nearest);
        else if (!right)
            text_complain("%s:%u is not \"KIND PLACE [pad=SIZE]\", as a report prints it", path, line);
    }
    free(text);
    return right;
}

bool environment_load(struct options *options)
{
    return options_load(options, complain) && (!*options->suppress || check_suppressions(options->suppress));
}

static bool anchor(struct arena *arena, const char *variable, const char *path)
{
    char folder[PATH_MAX];
    if (!*path || *path == '/')
        return true;
    return getcwd(folder, sizeof folder) &&
           setenv(variable, arena_printf(arena, "%s/%s", folder, path), 1) == 0;
}

bool environment_anchor(struct arena *arena, const struct options *options)
{
    return anchor(arena, "CUFENCE_DIR", options->dir) && anchor(arena, "CUFENCE_SUPPRESS", options->suppress);
}
