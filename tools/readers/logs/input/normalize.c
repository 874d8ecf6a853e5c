#include "tools/readers/logs/input/normalize.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static const struct {
    const char *from, *to;
} replacements[] = {
    {"\t", " "},
    {"\n", " "},
    {"\r", " "},
    {"\u00a0", " "},
    {"\ufeff", ""},
    {"\u200b", ""},
    {"\u201c", "\""},
    {"\u201d", "\""},
    {"\u2018", "'"},
    {"\u2019", "'"},
    {"&quot;", "\""},
    {"&lt;", "<"},
    {"&gt;", ">"},
    {"&amp;", "&"},
    {"&#39;", "'"},
    {"&#x27;", "'"},
    {"&nbsp;", " "},
    {"<br>", ""},
    /* What is left of a UTF-16 or UTF-32 byte order mark. */
    {"\xff\xfe", ""},
    {"\xfe\xff", ""},
};

static size_t length_if_at(const char *word, const char *at, const char *end)
{
    size_t length = *word == *at ? strlen(word) : 0;
    return length <= (size_t)(end - at) && memcmp(at, word, length) == 0 ? length : 0;
}

/* The length of a colour code at `at`. Its escape character may be spelled out or lost. */
static size_t colour_code(const char *at, const char *end)
{
    static const char *const openings[] = {"\033[",    "^[[",        "#033[",   "\\033[",  "\\x1b[",
                                           "\\u001b[", "\\\\u001b[", "\u241b[", "\ufffd[", "["};
    for (size_t i = 0; i < sizeof openings / sizeof *openings; i++) {
        const char *digits = at + length_if_at(openings[i], at, end), *last = digits;
        if (digits == at)
            continue;
        while (last < end && (isdigit((unsigned char)*last) || *last == ';'))
            last++;
        bool is_time =
            last + 1 < end && (last[1] == ']' || last[1] == 's' || isdigit((unsigned char)last[1]));
        if (last < end &&
            (*at == '[' ? *last == 'm' && last > digits && !is_time : isalpha((unsigned char)*last)))
            return (size_t)(last + 1 - at);
    }
    return 0;
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '[' && byte != '^' && byte != '#' && byte != '\\' &&
           byte != '&' && byte != '<';
}

void normalize_line(char *out, const char *line, size_t length)
{
    const char *start = out, *end = line + length;
    for (const char *at = line; at < end;) {
        if (is_plain((unsigned char)*at)) {
            *out++ = *at++;
            continue;
        }
        size_t taken = colour_code(at, end);
        for (size_t i = 0; !taken && i < sizeof replacements / sizeof *replacements; i++)
            if ((taken = length_if_at(replacements[i].from, at, end)))
                out = stpcpy(out, replacements[i].to);
        if (!taken)
            *out++ = *at;
        at += taken ? taken : 1;
    }
    while (out > start && out[-1] == ' ')
        out--;
    *out = 0;
}
