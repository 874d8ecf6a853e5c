#include "tools/readers/logs/input/lines.h"

#include <string.h>
#include <sys/param.h>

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
static const char *hand_over(struct line_sink *sink, const char *at, const char *limit, const char *end)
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
        unwrap_line(sink, start, (size_t)(at - start));
        if (at < end && ends_line(*at))
            sink->number += *at++ == '\n';
        else if (at < end)
            at -= OVERLAP;
    }
    return at;
}

/* A line that the buffer cuts must wait for its rest. This gives its start or, if it is very long, the point
 * UNWRAP_LONGEST before the end. */
static const char *safe_limit(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && end - at < UNWRAP_LONGEST && !ends_line(at[-1]))
        at--;
    return at;
}

static void watch_stream(struct lines *lines, const char *block, size_t length)
{
    struct span sample = {(const unsigned char *)block, MIN(length, FILTER_SAMPLE)};
    bool only_nuls = !*block && memcmp(block, block + 1, sample.size - 1) == 0;
    lines->binary = only_nuls || !filter_is_text(sample) ? lines->binary + length : 0;
    lines->given_up = lines->binary > (size_t)LINES_MOST_BINARY_MIB << 20;
}

/* Appends text to the `filled` bytes in the buffer, and gives the new count. */
static size_t fill(struct lines *lines, size_t filled)
{
    while (!lines->ended && sizeof lines->buffer - filled >= FILTER_SAMPLE) {
        char *text = lines->buffer + filled;
        size_t length = decompress_read(lines->input, text, sizeof lines->buffer - filled);
        if (length && !lines->input->is_file)
            watch_stream(lines, text, length);
        lines->ended = !length || lines->given_up;
        filled += filter_apply(&lines->escape, text, length);
    }
    return filled;
}

/* A byte order mark counts as blank. */
static bool is_blank(const char *at, const char *end)
{
    while (at < end && strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", *at))
        at++;
    return at == end;
}

bool lines_read(struct lines *lines, struct line_sink *sink)
{
    char *buffer = lines->buffer;
    size_t filled = decompress_read(lines->input, buffer, FILTER_SAMPLE);
    if (!filter_is_text((struct span){(const unsigned char *)buffer, filled}))
        return false;
    lines->ended = lines->given_up = false;
    lines->binary = 0;
    lines->escape = ESCAPE_NONE;
    filled = fill(lines, filter_apply(&lines->escape, buffer, filled));
    lines->empty = lines->ended && is_blank(buffer, buffer + filled);
    sink->number = 1;
    sink->wanted = 0;
    /* A log from an old Mac or a serial console has no other line ends than carriage returns. */
    if (lines->ended && !memchr(buffer, '\n', filled))
        for (char *at = buffer; (at = memchr(at, '\r', filled - (size_t)(at - buffer)));)
            *at = '\n';
    struct wrapper notebook = {.kind = WRAPPER_NOTEBOOK, .sink = sink};
    bool is_notebook = unwrap_is_notebook(buffer, filled);
    while (filled) {
        const char *end = buffer + filled, *limit = lines->ended ? end : safe_limit(buffer, end);
        const char *left =
            is_notebook ? unwrap_strings(&notebook, buffer, limit, end) : hand_over(sink, buffer, limit, end);
        memmove(buffer, left, (size_t)(end - left));
        filled = fill(lines, (size_t)(end - left));
    }
    return true;
}
