#include "tools/readers/signatures/signature.h"

#include <string.h>

#include "tools/text/text.h"

const char *signature_add(struct arena *arena, const char *text, struct signature_pointer pointer)
{
    return arena_printf(arena, "%s%u %u %c %s %s\n", text_or_empty(text), pointer.argument, pointer.offset,
                        pointer.read_only ? 'r' : 'w', pointer.dtype ? pointer.dtype : "-",
                        pointer.name ? pointer.name : "-");
}

static const char *known(const char *word)
{
    return word && *word && strcmp(word, "-") != 0 ? word : NULL;
}

void signature_complete(struct arena *arena, const char *text, struct signature_pointer *pointer)
{
    const char *start = arena_printf(arena, "%u %u ", pointer->argument, pointer->offset);
    while (text && !text_starts_with(text, start))
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
    if (!text)
        return;
    text += strlen(start);
    char *rest = arena_copy_n(arena, text, strcspn(text, "\n"));
    pointer->read_only |= *strsep(&rest, " ") == 'r';
    const char *dtype = known(strsep(&rest, " "));
    pointer->dtype = pointer->dtype ? pointer->dtype : dtype;
    pointer->name = pointer->name ? pointer->name : known(rest);
}
