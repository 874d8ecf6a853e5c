#include "interpose/shared/options/suppression.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/shared/options/options.h"

static const char BLANKS[] = " \t\r";

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
}

static bool starts_comment(const char *text)
{
    return *text == '#' || strncmp(text, "//", 2) == 0;
}

/* A file's name may hold a #, so before the place's number only one that stands alone starts a comment. */
static void cut_comment(char *text)
{
    bool after_place = false;
    for (char *at = text; *at; at++) {
        if (after_place ? starts_comment(at) : strncmp(at, " # ", 3) == 0) {
            *at = '\0';
            return;
        }
        after_place |= *at == ':' && isxdigit((unsigned char)at[1]);
    }
}

enum suppression_line suppression_parse(char *line, struct suppression *suppression)
{
    if (strncmp(line, "\xef\xbb\xbf", 3) == 0)
        line += 3;
    line += strspn(line, BLANKS);
    if (!*line || starts_comment(line))
        return SUPPRESSION_BLANK;
    *suppression = (struct suppression){.kind = strsep(&line, BLANKS)};
    if (!line)
        return SUPPRESSION_WRONG;
    cut_comment(line);
    trim_end(line);
    char *padding = strstr(line, "pad=");
    if (padding && padding > line && strchr(BLANKS, padding[-1])) {
        if (!options_parse_size(padding + strlen("pad="), &suppression->padding))
            return SUPPRESSION_WRONG;
        *padding = '\0';
        trim_end(line);
    }
    suppression->place = line + strspn(line, BLANKS);
    return strchr(suppression->place, ':') ? SUPPRESSION_FOUND : SUPPRESSION_WRONG;
}

bool suppression_pads(const struct suppression *suppression)
{
    return strcmp(suppression->kind, "out-of-bounds") == 0;
}

bool suppression_spares_quarantine(const struct suppression *suppression)
{
    return strcmp(suppression->kind, "use-after-free") == 0;
}

char *suppression_read_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = malloc(SUPPRESSION_FILE_LIMIT + 1);
    size_t size = text ? fread(text, 1, SUPPRESSION_FILE_LIMIT + 1, file) : 0;
    int error = !text                           ? ENOMEM
                : ferror(file)                  ? errno
                : size > SUPPRESSION_FILE_LIMIT ? EFBIG
                : memchr(text, 0, size)         ? EILSEQ
                                                : 0;
    fclose(file);
    if (!text || error) {
        free(text);
        errno = error;
        return NULL;
    }
    text[size] = '\0';
    for (char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n')
            *at = '\n';
    return text;
}

uint64_t suppression_default_padding(uint64_t size)
{
    const uint64_t least = 64 << 10, most = 64 << 20;
    return size < least ? least : size > most ? most : size;
}
