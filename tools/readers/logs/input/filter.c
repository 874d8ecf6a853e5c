#include "tools/readers/logs/input/decode.h"

#include <string.h>

enum {
    ESCAPE = 0x1b
};

enum escape_state {
    IN_TEXT,
    AFTER_ESCAPE,
    IN_CONTROL_SEQUENCE,
    IN_COMMAND_STRING
};

static uint32_t unit_at(const struct decode *decode, size_t offset)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < decode->unit; i++)
        value |= (uint32_t)decode->block[offset + i] << 8 * (decode->big_endian ? decode->unit - 1 - i : i);
    return value;
}

/* Without a byte order mark, wide text shows in that most of its units are ASCII. */
static bool reads_as(struct decode *decode, unsigned unit, bool big_endian)
{
    size_t ascii = 0, units = decode->held / unit;
    decode->unit = unit;
    decode->big_endian = big_endian;
    for (size_t i = 0; i < units; i++)
        ascii += unit_at(decode, i * unit) - 1 < 0x7f;
    return units && (unit_at(decode, 0) == 0xfeff || 2 * ascii > units);
}

static bool has_binary_magic(const struct decode *decode)
{
    static const char *const magics[] = {"\177ELF", "PK\3\4",    "\3757zXZ", "BZh91AY",
                                         "\211PNG", "\223NUMPY", "%PDF-"};
    for (size_t i = 0; i < sizeof magics / sizeof *magics; i++)
        if (decode->held >= strlen(magics[i]) && memcmp(decode->block, magics[i], strlen(magics[i])) == 0)
            return true;
    return false;
}

/* A run of NULs counts once: log rotation leaves holes, and so does a crash. */
static bool is_text(const struct decode *decode)
{
    size_t strange = 0, units = 0;
    uint32_t before = 1;
    for (size_t offset = 0; offset + decode->unit <= decode->held; offset += decode->unit) {
        uint32_t code = unit_at(decode, offset);
        units += code || before;
        strange += code ? code < '\a' || (code > '\r' && code < ' ' && code != ESCAPE) : before != 0;
        before = code;
    }
    bool has_lines = memchr(decode->block, '\n', decode->held) && memchr(decode->block, ' ', decode->held);
    bool only_zeros = units == 1 && strange && decode->held < sizeof decode->block;
    return !has_binary_magic(decode) && !only_zeros && strange <= units / 25 + (has_lines ? 16 : 1);
}

bool decode_open(struct decode *decode, int descriptor)
{
    decompress_open(&decode->decompress, descriptor);
    decode->held = decompress_read(&decode->decompress, (char *)decode->block, sizeof decode->block);
    decode->surrogate = 0;
    decode->escape = IN_TEXT;
    if (!reads_as(decode, 4, false) && !reads_as(decode, 4, true) && !reads_as(decode, 2, false) &&
        !reads_as(decode, 2, true))
        decode->unit = 1;
    return is_text(decode);
}

char *decode_unit(char *out, uint32_t unit, uint32_t *surrogate)
{
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t first = *surrogate;
    *surrogate = unit >= 0xd800 && unit < 0xdc00 ? unit : 0;
    if (*surrogate)
        return out;
    if (unit >= 0xdc00 && unit < 0xe000)
        unit = first ? 0x10000 + ((first & 0x3ff) << 10 | (unit & 0x3ff)) : 0xfffd;
    if (unit > 0x10ffff)
        unit = 0xfffd;
    int more = unit < 0x80 ? 0 : unit < 0x800 ? 1 : unit < 0x10000 ? 2 : 3;
    *out++ = (char)(leads[more] | unit >> 6 * more);
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6)
        *out++ = (char)(0x80 | (unit >> shift & 0x3f));
    return out;
}

/* Sets *length to the bytes written; false at the end of the input. */
static bool read_block(struct decode *decode, char *text, size_t room, size_t *length)
{
    size_t held = decode->held;
    decode->held = 0;
    if (decode->unit == 1) {
        memcpy(text, decode->block, held);
        *length = held + decompress_read(&decode->decompress, text + held, room - held);
        return *length != 0;
    }
    char *out = text;
    if (!held)
        held = decompress_read(&decode->decompress, (char *)decode->block, sizeof decode->block);
    for (size_t offset = 0; offset + decode->unit <= held; offset += decode->unit)
        out = decode_unit(out, unit_at(decode, offset), &decode->surrogate);
    *length = (size_t)(out - text);
    return held != 0;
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

static enum escape_state after(enum escape_state state, unsigned char byte)
{
    if (byte == ESCAPE)
        return AFTER_ESCAPE;
    if (state == IN_COMMAND_STRING)
        return byte == '\a' ? IN_TEXT : state;
    if (state == IN_CONTROL_SEQUENCE)
        return byte < '@' ? state : IN_TEXT;
    return byte == '[' ? IN_CONTROL_SEQUENCE : byte == ']' ? IN_COMMAND_STRING : byte < '0' ? state : IN_TEXT;
}

/* A line's end also ends a sequence, so that a broken one costs no more than its line. */
static size_t drop_escapes(struct decode *decode, char *text, size_t length)
{
    char *out = text;
    const char *at = text, *end = text + length;
    while (at < end) {
        for (; at < end && decode->escape != IN_TEXT && *at != '\n' && *at != '\r'; at++)
            decode->escape = after(decode->escape, (unsigned char)*at);
        if (at == end)
            break;
        const char *escape = memchr(at, ESCAPE, (size_t)(end - at));
        size_t plain = (size_t)((escape ? escape : end) - at);
        if (out != at)
            memmove(out, at, plain);
        out += plain;
        at += plain;
        decode->escape = escape ? AFTER_ESCAPE : IN_TEXT;
    }
    return (size_t)(out - text);
}

size_t decode_read(struct decode *decode, char *text, size_t room)
{
    size_t length = 0;
    while (!length && read_block(decode, text, room, &length))
        length = drop_escapes(decode, text, drop_nuls(text, length));
    return length;
}
