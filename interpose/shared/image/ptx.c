#include "interpose/shared/image/ptx.h"

#include "interpose/shared/image/target.h"

enum {
    MOST_PARAMETER_BYTES = 1 << 16
};

/* Not isalnum, which follows the job's locale. */
static bool in_word(unsigned char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           c == '%';
}

static void skip_blanks(struct span *rest)
{
    for (;;) {
        unsigned char c = span_u8(*rest, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r'))
            *rest = span_from(*rest, 1);
        else if (span_starts_with(*rest, "//"))
            *rest = span_after(*rest, "\n");
        else if (span_starts_with(*rest, "/*"))
            *rest = span_after(span_from(*rest, 2), "*/");
        else
            return;
    }
}

/* Consumes a word, a directive with its dot, a string, or one other character. Empty at the end. */
static struct span take_token(struct span *rest)
{
    skip_blanks(rest);
    size_t length = 1;
    if (in_word(span_u8(*rest, 0)) || span_u8(*rest, 0) == '.')
        while (in_word(span_u8(*rest, length)))
            length++;
    else if (span_u8(*rest, 0) == '"')
        length = rest->size - span_after(span_from(*rest, 1), "\"").size;
    struct span token = span_part(*rest, 0, length);
    *rest = span_from(*rest, length);
    return token;
}

static bool token_is(struct span token, const char *text)
{
    return token.size == strlen(text) && span_starts_with(token, text);
}

bool ptx_read_header(struct span text, struct ptx_header *header)
{
    struct span rest = text;
    *header = (struct ptx_header){0};
    if (!token_is(take_token(&rest), ".version"))
        return false;
    header->toolkit =
        target_parse_version(span_after(span_part(text, 0, text.size - rest.size), ", release "));
    skip_blanks(&rest);
    header->isa = target_parse_version(rest);
    take_token(&rest); /* major */
    take_token(&rest); /* minor */
    if (!token_is(take_token(&rest), ".target"))
        return false;
    do {
        struct span word = take_token(&rest);
        if (span_starts_with(word, "sm_") || span_starts_with(word, "compute_"))
            header->target = target_parse(span_after(word, "_"), IMAGE_CODE_PTX);
    } while (token_is(take_token(&rest), ","));
    return header->target.arch != 0;
}

bool ptx_is_whole(struct span text)
{
    int64_t depth = 0;
    bool declaring = false;
    while (text.size) {
        struct span token = take_token(&text);
        unsigned char first = span_u8(token, 0);
        depth += (first == '{') - (first == '}');
        if (first == '}' || first == ';')
            declaring = false;
        else if (token_is(token, ".entry") || token_is(token, ".func"))
            declaring = true;
    }
    return depth <= 0 && !declaring;
}

unsigned ptx_first_toolkit(unsigned isa)
{
    if (isa >= 86 && isa <= 88) /* CUDA 12.6 brought no new PTX */
        return isa + 41;
    if (isa >= 70)
        return isa + 40;
    if (isa >= 63)
        return isa + 37;
    return isa >= 60 ? isa + 30 : 0;
}

/* The bytes of a type such as .u32 or .f16x2; 0 for other tokens. */
static unsigned type_size(struct span token)
{
    if (token_is(token, ".texref") || token_is(token, ".samplerref") || token_is(token, ".surfref"))
        return 8;
    if (token.size < 3 || token.bytes[0] != '.' || !strchr("bsuf", token.bytes[1]))
        return 0;
    token = span_from(token, 2);
    unsigned size = span_take_decimal(&token) / 8;
    return token_is(token, "x2") ? 2 * size : size;
}

/* Consumes one declaration and the comma or parenthesis after it, which it returns, and places the parameter
 * at or after *end. Returns 0 for what it cannot read. */
static char take_parameter(struct span *rest, uint32_t *end, struct image_parameter *parameter)
{
    uint64_t element = 0, count = 1, alignment = 0;
    bool pointer = false; /* an .align after .ptr is that of what it points to */
    struct span token;
    while (token = take_token(rest), token.size && !token_is(token, ",") && !token_is(token, ")")) {
        if (token_is(token, ".ptr")) {
            pointer = true;
        } else if (token_is(token, ".align") && !pointer) {
            token = take_token(rest);
            alignment = span_take_decimal(&token);
        } else if (token_is(token, "[")) {
            token = take_token(rest);
            count *= span_take_decimal(&token);
            if (count > MOST_PARAMETER_BYTES)
                return 0;
        } else if (!element) {
            element = type_size(token);
        }
    }
    if (!element)
        return 0;
    alignment = alignment > element ? alignment : element;
    uint64_t offset = (*end + alignment - 1) / alignment * alignment, size = element * count;
    if (!size || offset + size > MOST_PARAMETER_BYTES)
        return 0;
    *parameter = (struct image_parameter){(uint32_t)offset, (uint32_t)size};
    *end = (uint32_t)(offset + size);
    return (char)span_u8(token, 0);
}

static int read_parameters(struct span rest, struct image_parameter *parameters, size_t most)
{
    if (!token_is(take_token(&rest), "("))
        return 0;
    skip_blanks(&rest);
    if (span_starts_with(rest, ")"))
        return 0;
    uint32_t end = 0;
    for (size_t count = 0;; count++) {
        struct image_parameter parameter;
        char after = take_parameter(&rest, &end, &parameter);
        if (!after)
            return -1;
        if (count < most)
            parameters[count] = parameter;
        if (after == ')')
            return (int)count + 1;
    }
}

int ptx_parameters(struct span text, const char *kernel, struct image_parameter *parameters, size_t most)
{
    while (text.size)
        if (token_is(take_token(&text), ".entry") && token_is(take_token(&text), kernel))
            return read_parameters(text, parameters, most);
    return -1;
}
