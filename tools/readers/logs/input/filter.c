#include "tools/readers/logs/input/filter.h"

#include <string.h>

enum {
    ESCAPE = 0x1b
};

/* These formats may begin with a lot of text, or be too short to judge by their control characters. */
static bool has_binary_magic(struct span start)
{
    static const char *const magics[] = {"\177ELF", "\211PNG", "\223NUMPY", "%PDF-"};
    for (size_t i = 0; i < sizeof magics / sizeof *magics; i++)
        if (span_starts_with(start, magics[i]))
            return true;
    return false;
}

/* Text has few control characters. A run of NULs counts as one, since log rotation leaves long ones. UTF-16
 * is the exception: there a NUL follows most letters, and other scripts may give any byte. */
bool filter_is_text(struct span start)
{
    size_t characters = 0, controls = 0, wide_letters = 0;
    for (size_t i = 0; i < start.size; i++) {
        uint8_t byte = start.bytes[i], before = i ? start.bytes[i - 1] : '\n';
        if (!byte && !before)
            continue;
        characters++;
        controls += byte < '\a' || (byte > '\r' && byte < ' ' && byte != ESCAPE);
        wide_letters += !byte && before >= ' ' && before < 0x7f;
    }
    if (characters == 1 && controls)
        return start.size == FILTER_SAMPLE;
    bool has_lines = span_after(start, "\n").bytes && span_after(start, " ").bytes;
    bool is_wide = span_starts_with(start, "\xff\xfe") || span_starts_with(start, "\xfe\xff") ||
                   wide_letters > characters / 3;
    return !has_binary_magic(start) && (is_wide || controls <= characters / 25 + (has_lines ? 16 : 1));
}

static size_t drop_nuls(char *text, size_t length)
{
    char *out = memchr(text, 0, length);
    if (!out)
        return length;
    for (const char *at = out; at < text + length; at++)
        if (*at)
            *out++ = *at;
    return (size_t)(out - text);
}

/* Text that was copied from a page has them even inside keywords. */
static size_t replace_no_break_spaces(char *text, size_t length)
{
    const char *end = text + length;
    char *out = memchr(text, 0xc2, length);
    if (!out)
        return length;
    for (const char *at = out; at < end;) {
        bool found = end - at >= 2 && memcmp(at, "\xc2\xa0", 2) == 0;
        *out++ = (char)(found ? ' ' : *at);
        at += found ? 2 : 1;
        const char *next = memchr(at, 0xc2, (size_t)(end - at));
        size_t plain = (size_t)((next ? next : end) - at);
        if (out != at)
            memmove(out, at, plain);
        out += plain;
        at += plain;
    }
    return (size_t)(out - text);
}

/* The grammar is that of ECMA-48. */
static enum escape_state next_state(enum escape_state state, unsigned char byte)
{
    if (byte == ESCAPE)
        return ESCAPE_BEGUN;
    if (state == ESCAPE_COMMAND_STRING)
        return byte == '\a' ? ESCAPE_NONE : state;
    if (state == ESCAPE_CONTROL_SEQUENCE)
        return byte < '@' ? state : ESCAPE_NONE;
    return byte == '['   ? ESCAPE_CONTROL_SEQUENCE
           : byte == ']' ? ESCAPE_COMMAND_STRING
           : byte < '0'  ? state
                         : ESCAPE_NONE;
}

/* A line's end also ends a sequence, so that a broken one costs no more than its line. */
static size_t drop_escapes(enum escape_state *state, char *text, size_t length)
{
    char *out = text;
    const char *at = text, *end = text + length;
    while (at < end) {
        for (; at < end && *state != ESCAPE_NONE && *at != '\n' && *at != '\r'; at++)
            *state = next_state(*state, (unsigned char)*at);
        if (at == end)
            break;
        const char *escape = memchr(at, ESCAPE, (size_t)(end - at));
        size_t plain = (size_t)((escape ? escape : end) - at);
        if (out != at)
            memmove(out, at, plain);
        out += plain;
        at += plain;
        *state = escape ? ESCAPE_BEGUN : ESCAPE_NONE;
    }
    return (size_t)(out - text);
}

size_t filter_apply(enum escape_state *state, char *text, size_t length)
{
    return drop_escapes(state, text, replace_no_break_spaces(text, drop_nuls(text, length)));
}
