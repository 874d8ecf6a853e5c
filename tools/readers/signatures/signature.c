#include "tools/readers/signatures/signature.h"

#include <string.h>

#include "tools/text/text.h"

const char *signature_add(struct arena *arena, const char *text, struct signature_pointer pointer)
{
    return arena_printf(arena, "%s%u %u %c %s %s\n", text_or_empty(text), pointer.argument, pointer.offset,
                        pointer.use ? (char)pointer.use : '-', pointer.dtype ? pointer.dtype : "-",
                        pointer.name ? pointer.name : "-");
}

static const char *known(const char *word)
{
    return word && *word && strcmp(word, "-") != 0 ? word : NULL;
}

/* What follows `start` on the first line that starts so, or NULL. */
static const char *line_after(const char *text, const char *start)
{
    while (text && !text_starts_with(text, start))
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
    return text ? text + strlen(start) : NULL;
}

bool signature_complete(struct arena *arena, const char *text, struct signature_pointer *pointer)
{
    char start[32];
    snprintf(start, sizeof start, "%u %u ", pointer->argument, pointer->offset);
    const char *line = line_after(text, start);
    if (!line) {
        strchr(start, ' ')[1] = '\0';
        return !line_after(text, start);
    }
    char *rest = arena_copy_n(arena, line, strcspn(line, "\n"));
    const char *use = known(strsep(&rest, " "));
    pointer->use = use ? (enum signature_use) * use : SIGNATURE_ANY_USE;
    pointer->dtype = known(strsep(&rest, " "));
    pointer->name = known(rest);
    return true;
}
