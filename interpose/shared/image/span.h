/* Bytes that may be cut or misaligned. Every read is little-endian, and gives 0 or nothing outside the span.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const unsigned char *bytes;
    size_t size;
};

static inline bool span_holds(struct span span, uint64_t offset, uint64_t size)
{
    return span.bytes && offset <= span.size && size <= span.size - offset;
}

/* `bytes` is NULL unless all of the part is inside. */
static inline struct span span_part(struct span span, uint64_t offset, uint64_t size)
{
    return span_holds(span, offset, size) ? (struct span){span.bytes + offset, size} : (struct span){0};
}

static inline struct span span_from(struct span span, uint64_t offset)
{
    return span_part(span, offset, span.size - offset);
}

/* `width` is at most 8. */
static inline uint64_t span_number(struct span span, uint64_t offset, size_t width)
{
    uint64_t number = 0;
    const unsigned char *bytes = span_part(span, offset, width).bytes;
    if (bytes)
        memcpy(&number, bytes, width);
    return number;
}

static inline uint8_t span_u8(struct span span, uint64_t offset)
{
    return (uint8_t)span_number(span, offset, 1);
}

static inline uint16_t span_u16(struct span span, uint64_t offset)
{
    return (uint16_t)span_number(span, offset, 2);
}

static inline uint32_t span_u32(struct span span, uint64_t offset)
{
    return (uint32_t)span_number(span, offset, 4);
}

static inline uint64_t span_u64(struct span span, uint64_t offset)
{
    return span_number(span, offset, 8);
}

/* Reads no further than the first difference, so the span may claim more than is there. */
static inline bool span_starts_with(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span_holds(span, 0, length) && strncmp((const char *)span.bytes, prefix, length) == 0;
}

/* Whether the string at `offset` is `prefix` followed by `rest`. */
static inline bool span_string_is(struct span span, uint64_t offset, const char *prefix, const char *rest)
{
    span = span_from(span, offset);
    if (!span_starts_with(span, prefix))
        return false;
    span = span_from(span, strlen(prefix));
    return span_starts_with(span, rest) && span.size > strlen(rest) && !span.bytes[strlen(rest)];
}

/* NULL unless the string ends inside the span. */
static inline const char *span_string(struct span span, uint64_t offset)
{
    span = span_from(span, offset);
    return span.bytes && memchr(span.bytes, 0, span.size) ? (const char *)span.bytes : NULL;
}

/* What follows the first occurrence of `text`. */
static inline struct span span_after(struct span span, const char *text)
{
    const unsigned char *found = span.bytes ? memmem(span.bytes, span.size, text, strlen(text)) : NULL;
    return found ? span_from(span, (size_t)(found - span.bytes) + strlen(text)) : (struct span){0};
}

/* Consumes up to nine decimal digits. */
static inline unsigned span_take_decimal(struct span *span)
{
    unsigned number = 0;
    for (int i = 0; i < 9 && span_u8(*span, 0) >= '0' && span_u8(*span, 0) <= '9'; i++) {
        number = number * 10 + (unsigned)(span_u8(*span, 0) - '0');
        *span = span_from(*span, 1);
    }
    return number;
}
