#include "tools/text/text.h"

#include <inttypes.h>
#include <string.h>

/* The length of the well-formed UTF-8 sequence at `at`, or 0. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf8 ? 4 : 0;
    *code = length > 1 ? *at & (0x7fU >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static const char *clean(struct arena *arena, const char *text, bool for_terminal)
{
    char *result = arena_alloc(arena, 4 * strlen(text) + 1), *out = result;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        size_t length = decode(at, &code);
        if (!length && !for_terminal)
            out = stpcpy(out, "\xef\xbf\xbd");
        else if (!length || (for_terminal && length == 1 && steers_terminal(code)))
            out += sprintf(out, "\\x%02x", *at);
        else if (for_terminal && steers_terminal(code))
            out += sprintf(out, "\\u%04x", code);
        else
            out = mempcpy(out, at, length);
        at += length ? length : 1;
    }
    return result;
}

const char *text_printable(struct arena *arena, const char *text)
{
    return clean(arena, text, true);
}

const char *text_utf8(struct arena *arena, const char *text)
{
    return clean(arena, text, false);
}

const char *text_shell_word(struct arena *arena, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    bool printable = strcmp(text_printable(arena, text), text) == 0;
    char *result = arena_alloc(arena, 4 * strlen(text) + 4), *out = stpcpy(result, printable ? "'" : "$'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (printable && *at == '\'')
            out = stpcpy(out, "'\\''");
        else if (!printable && (*at < 0x20 || *at >= 0x7f || *at == '\'' || *at == '\\'))
            out += sprintf(out, "\\%03o", *at);
        else
            *out++ = (char)*at;
    }
    *out = '\'';
    return result;
}

const char *text_shell_path(struct arena *arena, const char *path)
{
    return text_shell_word(arena, *path == '-' ? arena_printf(arena, "./%s", path) : path);
}

const char *text_number(struct arena *arena, uint64_t number)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    char *result = arena_alloc(arena, 32), *out = result;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

const char *text_count(struct arena *arena, uint64_t number, const char *one, const char *many)
{
    return arena_printf(arena, "%s %s", text_number(arena, number), number == 1 ? one : many);
}

const char *text_bytes(struct arena *arena, uint64_t number)
{
    return text_count(arena, number, "byte", "bytes");
}

const char *text_toolkit(struct arena *arena, unsigned toolkit)
{
    return toolkit ? arena_printf(arena, "%u.%u", toolkit / 10, toolkit % 10) : NULL;
}

const char *text_hex(struct arena *arena, const unsigned char *bytes, size_t size)
{
    char *digits = arena_alloc(arena, 2 * size + 1);
    for (size_t i = 0; i < size; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
    return digits;
}

const char *text_join(struct arena *arena, const char *head, const char *tail)
{
    return head && tail ? arena_printf(arena, "%s, %s", head, tail) : head ? head : tail;
}

const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    bool of_windows = *path && (path[1] == ':' || path[strspn(path, ".")] == '\\');
    slash = of_windows ? strrchr(name, '\\') : NULL;
    return slash ? slash + 1 : name;
}

bool text_contains_any(const char *text, const char *const *parts)
{
    while (text && *parts && !strstr(text, *parts))
        parts++;
    return text && *parts;
}

bool text_is_same(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

void text_complain(const char *format, ...)
{
    struct arena arena = {0};
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(&arena, format, args);
    va_end(args);
    fprintf(stderr, "cufence: %s\n", text_printable(&arena, message));
    arena_release(&arena);
}
