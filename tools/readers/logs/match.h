/* Patterns for log lines, which take time in proportion to the line whatever it holds.
 *
 *   ^ $    first and last in a pattern: the text's start and end; without ^ it may start anywhere
 *   space  one or more spaces          ~   none or more          %_  exactly one, or the end
 *   %u     a number, to numbers[]      %n  the same with thousands separators          %x  in hexadecimal
 *   %w     a C identifier or number, to texts[]
 *   %s     the shortest text that lets the rest match, to texts[]          %p  the same without spaces
 *   %*     as %s, but it may be empty
 *   %d digits   %c a letter   %h a host's or file's name   %t a date or time   %% a percent sign
 *
 * %*, %d, %c, %h and %t capture nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/text/text.h"

struct slice {
    const char *start;
    size_t length;
};

/* Decimal numbers stop growing here, so that sums of them cannot overflow. */
#define MATCH_LARGEST ((uint64_t)1 << 56)

struct match {
    const char *start, *end;
    uint64_t numbers[8];
    struct slice texts[4];
};

bool match(const char *text, const char *pattern, struct match *found);
/* The first of the patterns, which end with NULL, that matches. What it does not capture is zero. */
bool match_any(const char *text, const char *const *patterns, struct match *found);
bool match_is(struct slice slice, const char *text);
