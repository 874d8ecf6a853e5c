#include "tools/render/wrap.h"

#include <string.h>

enum {
    WIDTH = 110
};

void wrap_print(FILE *out, const char *lead, int indent, const char *text)
{
    fputs(lead, out);
    for (size_t column = strlen(lead);; column = (size_t)indent) {
        size_t length = strlen(text), available = column < WIDTH ? WIDTH - column : 0;
        const char *space = length > available ? memrchr(text, ' ', available + 1) : NULL;
        if (length > available && !space)
            space = strchr(text, ' ');
        fprintf(out, "%.*s\n", (int)(space ? (size_t)(space - text) : length), text);
        if (!space || !space[1])
            return;
        text = space + 1;
        fprintf(out, "%*s", indent, "");
    }
}
