#include "tools/readers/logs/input/unwrap.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tools/readers/logs/input/decode.h"
#include "tools/readers/logs/input/normalize.h"
#include "tools/readers/logs/match.h"

struct descent {
    struct layer *layer; /* the next one is for what this one holds */
    struct line_sink *sink;
    int depth;
};

static void open_line(struct descent descent, const char *line, size_t length, struct origin origin);

static bool holds_output(const struct layer *layer, const struct keywords *keywords)
{
    static const char *const outputs[] = {"text", "traceback", "text/plain", NULL};
    static const char *const messages[] = {
        "log",    "message", "msg",         "text",      "line",        "data",
        "body",   "event",   "traceback",   "exception", "textPayload", "exc_info",
        "output", "content", "stack_trace", "",          NULL};
    for (const char *const *key = layer->notebook ? outputs : messages; *key; key++)
        if (strcasecmp(*key, layer->key) == 0)
            return true;
    return !layer->notebook &&
           (layer->several_lines || keywords_find(keywords, layer->string, layer->string + layer->length));
}

static void flush(struct descent descent)
{
    struct layer *layer = descent.layer;
    if (layer->length && holds_output(layer, descent.sink->keywords))
        open_line((struct descent){layer + 1, descent.sink, descent.depth + 1}, layer->string, layer->length,
                  layer->origin);
    layer->length = 0;
}

static void put(struct descent descent, char byte)
{
    struct layer *layer = descent.layer;
    layer->several_lines |= byte == '\n';
    if (byte == '\n' || byte == '\r' || layer->length >= UNWRAP_LONGEST)
        flush(descent);
    if (byte && byte != '\n' && byte != '\r')
        layer->string[layer->length++] = byte;
}

static void put_escaped(struct descent descent, char byte)
{
    struct layer *layer = descent.layer;
    if (layer->digits_left && isxdigit((unsigned char)byte)) {
        layer->code = layer->code << 4 | (uint32_t)(byte <= '9' ? byte - '0' : (byte | 0x20) - 'a' + 10);
        if (--layer->digits_left)
            return;
        char bytes[4], *end = decode_unit(bytes, layer->code, &layer->surrogate);
        for (const char *at = bytes; at < end; at++)
            put(descent, *at);
    } else if (!layer->digits_left && (byte == 'u' || byte == 'x')) {
        layer->digits_left = byte == 'u' ? 4 : 2;
        layer->code = 0;
        return;
    } else {
        put(descent, byte == 'n' || byte == 'r' ? '\n' : byte == 't' ? '\t' : byte);
    }
    layer->digits_left = 0;
    layer->state = LAYER_IN_STRING;
}

static void step_in_string(struct descent descent, char byte)
{
    if (descent.layer->state == LAYER_IN_ESCAPE)
        put_escaped(descent, byte);
    else if (byte == '\\')
        descent.layer->state = LAYER_IN_ESCAPE;
    else
        put(descent, byte);
}

/* A string is a key or a value by what follows it. */
static void step_in_json(struct descent descent, char byte)
{
    struct layer *layer = descent.layer;
    if (layer->state == LAYER_IN_STRING && byte == '"') {
        layer->state = LAYER_AFTER_STRING;
    } else if (layer->state == LAYER_IN_STRING || layer->state == LAYER_IN_ESCAPE) {
        step_in_string(descent, byte);
    } else if (layer->state == LAYER_AFTER_STRING && byte == ':') {
        snprintf(layer->key, sizeof layer->key, "%.*s", (int)layer->length, layer->string);
        layer->length = 0;
        layer->state = LAYER_BETWEEN;
    } else if (!isspace((unsigned char)byte)) {
        flush(descent);
        layer->several_lines = false;
        layer->state = byte == '"' ? LAYER_IN_STRING : LAYER_BETWEEN;
    }
}

static void begin(struct layer *layer, struct origin origin)
{
    memset(layer, 0, offsetof(struct layer, string));
    layer->origin = origin;
}

static bool is_json(const char *text)
{
    struct match found;
    return match(text, "^~{~\"", &found) || match(text, "^~[~{~\"", &found) ||
           match(text, "^~\"%w\":~\"", &found);
}

/* A backslash alone proves nothing: Windows paths have them. */
static bool is_escaped_text(const char *text)
{
    return strstr(text, "\\n") && (strstr(text, "\\n  File ") || strstr(text, "last):\\n") ||
                                   strstr(text, "\\nCUDA kernel errors") || strstr(text, "\\n======"));
}

static void open_line(struct descent descent, const char *line, size_t length, struct origin origin)
{
    struct layer *layer = descent.layer;
    normalize_line(layer->line, line, length);
    const char *text = prefix_strip(layer->line, &origin);
    if (!text[strspn(text, " ")])
        return;
    bool json = is_json(text);
    if (descent.depth == UNWRAP_DEPTH || (!json && !is_escaped_text(text))) {
        descent.sink->take(descent.sink, text, &origin);
        return;
    }
    if (json)
        prefix_from_json(text, &origin);
    begin(layer, origin);
    layer->state = json ? LAYER_BETWEEN : LAYER_IN_STRING;
    for (; *text; text++)
        (json ? step_in_json : step_in_string)(descent, *text);
    flush(descent);
}

void unwrap_line(struct unwrap *unwrap, struct line_sink *sink, const char *line, size_t length)
{
    if (length && sink->wanted)
        sink->wanted--;
    if (length)
        open_line((struct descent){unwrap->layers, sink, 0}, line, length, (struct origin){0});
}

bool unwrap_is_notebook(const char *start, size_t length)
{
    char head[4096];
    struct match found;
    normalize_line(head, start, length < sizeof head ? length : sizeof head - 1);
    return match(head, "^~{~\"cells\"~:", &found) || match(head, "^~{~\"nbformat", &found) ||
           match(head, "^~{~\"metadata\"~:%*\"cells\"~:", &found);
}

void unwrap_notebook_begin(struct unwrap *unwrap)
{
    begin(unwrap->layers, (struct origin){0});
    unwrap->layers->notebook = true;
}

void unwrap_notebook(struct unwrap *unwrap, struct line_sink *sink, const char *bytes, size_t length)
{
    struct descent descent = {unwrap->layers, sink, 0};
    for (size_t i = 0; i < length; i++) {
        step_in_json(descent, bytes[i]);
        if (bytes[i] != '\n')
            continue;
        flush(descent);
        sink->number++;
    }
}
