#include "tools/readers/logs/input/lines.h"

#include <string.h>

/* The parts of a long line overlap by more than any message, so that none is lost in a cut. */
enum {
    OVERLAP = 256
};

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

static uint64_t count_lines(const char *at, const char *end)
{
    uint64_t count = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

static const char *line_end(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    end = newline ? newline : end;
    const char *carriage = memchr(at, '\r', (size_t)(end - at));
    return carriage ? carriage : end;
}

/* Hands over the wanted lines that begin before `limit`, and gives the first byte that is left. */
static const char *hand_over(struct lines *lines, struct line_sink *sink, const char *at, const char *limit,
                             const char *end)
{
    while (at < limit) {
        const char *keyword = sink->wanted ? at : keywords_find(sink->keywords, at, end), *start = keyword;
        if (!keyword || keyword >= limit) {
            sink->number += count_lines(at, limit);
            return limit;
        }
        while (start > at && keyword - start < UNWRAP_LONGEST / 2 && !ends_line(start[-1]))
            start--;
        sink->number += count_lines(at, start);
        at = line_end(keyword, end - start > UNWRAP_LONGEST ? start + UNWRAP_LONGEST : end);
        unwrap_line(&lines->unwrap, sink, start, (size_t)(at - start));
        if (at < end && ends_line(*at))
            sink->number += *at++ == '\n';
        else if (at < end)
            at -= OVERLAP;
    }
    return at;
}

/* Where the last whole line ends or, in a very long line, a point that leaves room to see past it. */
static const char *safe_limit(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && end - at < UNWRAP_LONGEST && !ends_line(at[-1]))
        at--;
    return at;
}

static size_t fill(struct lines *lines, size_t filled, bool *ended)
{
    while (!*ended && sizeof lines->buffer - filled >= DECODE_LEAST_ROOM) {
        size_t length = decode_read(&lines->decode, lines->buffer + filled, sizeof lines->buffer - filled);
        lines->bytes += length;
        filled += length;
        *ended = !length;
    }
    return filled;
}

void lines_read(struct lines *lines, struct line_sink *sink)
{
    char *buffer = lines->buffer;
    bool ended = false;
    lines->bytes = 0;
    sink->number = 1;
    size_t filled = fill(lines, 0, &ended);
    if (unwrap_is_notebook(buffer, filled)) {
        for (unwrap_notebook_begin(&lines->unwrap); filled; filled = fill(lines, 0, &ended))
            unwrap_notebook(&lines->unwrap, sink, buffer, filled);
        unwrap_notebook(&lines->unwrap, sink, "\"]", 2);
        return;
    }
    if (ended && !memchr(buffer, '\n', filled))
        for (char *at = buffer; (at = memchr(at, '\r', filled - (size_t)(at - buffer)));)
            *at = '\n';
    while (filled) {
        const char *end = buffer + filled;
        const char *left = hand_over(lines, sink, buffer, ended ? end : safe_limit(buffer, end), end);
        memmove(buffer, left, (size_t)(end - left));
        filled = fill(lines, (size_t)(end - left), &ended);
    }
}
