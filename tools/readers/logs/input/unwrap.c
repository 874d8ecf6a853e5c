#include "tools/readers/logs/input/unwrap.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tools/readers/logs/input/normalize.h"
#include "tools/readers/logs/match.h"

enum {
    MOST_DEPTH = 3,
    LINE_CAPACITY = UNWRAP_LONGEST + 4 /* an escape that straddles the limit, two quotes and a NUL */
};

static bool is_json(const char *text)
{
    struct match found;
    return match_any(text, ANY_OF("^~{~\"", "^~[~{~\"", "^~\"%w\":~\""), &found);
}

/* A backslash alone proves nothing: Windows paths have them. */
static bool is_escaped_text(const char *text)
{
    return strstr(text, "\\n") &&
           text_contains_any(text, ANY_OF("\\n  File ", "last):\\n", "\\nCUDA kernel errors", "\\n======"));
}

static void read_line(const struct wrapper *outer, const char *raw, size_t length)
{
    char line[LINE_CAPACITY];
    struct wrapper inner = {.sink = outer->sink, .origin = outer->origin, .depth = outer->depth + 1};
    normalize_line(line, raw, length);
    const char *text = prefix_strip(line, &inner.origin), *end = text + strlen(text);
    if (!text[strspn(text, " ")])
        return;
    inner.kind = is_json(text) ? WRAPPER_JSON : WRAPPER_STRING;
    inner.in_string = inner.kind == WRAPPER_STRING;
    if (inner.depth > MOST_DEPTH || (inner.kind == WRAPPER_STRING && !is_escaped_text(text))) {
        inner.sink->take(inner.sink, text, &inner.origin);
        return;
    }
    if (inner.kind == WRAPPER_JSON)
        prefix_from_json(text, &inner.origin);
    unwrap_strings(&inner, text, end, end);
}

/* For what is not JSON, such as Python's \' and bare double quotes. Numbered escapes stay spelled out. */
static size_t drop_backslashes(char *out, const char *at, const char *end)
{
    size_t length = 0;
    for (; at < end; at++) {
        bool escaped = *at == '\\' && at + 1 < end && !strchr("xu", at[1]);
        at += escaped;
        out[length++] = (char)(escaped && *at == 't' ? '\t' : *at);
    }
    return length;
}

static void read_escaped_line(const struct wrapper *wrapper, const char *start, const char *end)
{
    char text[LINE_CAPACITY];
    snprintf(text, sizeof text, "\"%.*s\"", (int)(end - start), start);
    json_t *string = json_loads(text, JSON_DECODE_ANY, NULL);
    if (string)
        read_line(wrapper, json_string_value(string), json_string_length(string));
    else
        read_line(wrapper, text, drop_backslashes(text, start, end));
    json_decref(string);
}

static bool is_output(const struct wrapper *wrapper, const char *start, const char *end)
{
    static const char *const outputs[] = {"text", "traceback", "text/plain", NULL};
    static const char *const messages[] = {
        "log",    "message", "msg",         "text",      "line",        "data",
        "body",   "event",   "traceback",   "exception", "textPayload", "exc_info",
        "output", "content", "stack_trace", "",          NULL};
    bool notebook = wrapper->kind == WRAPPER_NOTEBOOK;
    for (const char *const *key = notebook ? outputs : messages; *key; key++)
        if (strcasecmp(*key, wrapper->key) == 0)
            return true;
    return !notebook && (wrapper->multiline || keywords_find(wrapper->sink->keywords, start, end));
}

/* The length of an escaped line break at `at`, or 0. */
static size_t line_break(const char *at, const char *end)
{
    if (end - at < 2 || *at != '\\')
        return 0;
    return at[1] == 'n' || at[1] == 'r' ? 2 : end - at >= 6 && strncasecmp(at, "\\u000a", 6) == 0 ? 6 : 0;
}

/* No string goes on past a real newline, so a lost quote costs no more than its line. */
static bool ends_string(const struct wrapper *wrapper, const char *at, const char *end)
{
    return at < end && (*at == '\n' || (*at == '"' && wrapper->kind != WRAPPER_STRING));
}

static bool is_key(const char *quote, const char *end)
{
    const char *at = quote + 1;
    while (at < end && *at == ' ')
        at++;
    return *quote == '"' && at < end && *at == ':';
}

const char *unwrap_strings(struct wrapper *wrapper, const char *at, const char *limit, const char *end)
{
    while (at < limit) {
        if (!wrapper->in_string) {
            wrapper->multiline = false;
            wrapper->in_string = *at == '"';
            wrapper->sink->number += *at++ == '\n';
            continue;
        }
        const char *start = at, *last = at + MIN(end - at, UNWRAP_LONGEST);
        while (at < last && !ends_string(wrapper, at, end) && !line_break(at, end))
            at += *at == '\\' && at + 1 < end ? 2 : 1;
        wrapper->multiline |= line_break(at, end) != 0;
        wrapper->in_string = !ends_string(wrapper, at, end);
        if (!wrapper->in_string && is_key(at, end))
            snprintf(wrapper->key, sizeof wrapper->key, "%.*s", (int)(at - start), start);
        else if (at > start && is_output(wrapper, start, at))
            read_escaped_line(wrapper, start, at);
        at += wrapper->in_string ? line_break(at, end) : *at == '"';
    }
    return at;
}

void unwrap_line(struct line_sink *sink, const char *line, size_t length)
{
    if (!length)
        return;
    sink->wanted -= sink->wanted != 0;
    read_line(&(struct wrapper){.sink = sink}, line, length);
}

bool unwrap_is_notebook(const char *start, size_t length)
{
    char head[4096];
    struct match found;
    normalize_line(head, start, MIN(length, sizeof head - 1));
    return match_any(head, ANY_OF("^~{~\"cells\"~:", "^~{~\"nbformat", "^~{~\"metadata\"~:%*\"cells\"~:"),
                     &found);
}
