#include "tools/readers/logs/match.h"

#include <ctype.h>
#include <string.h>

enum {
    STEPS_A_BYTE = 8,
    SPARE_STEPS = 256
};

/* Backtracking has a budget of steps, which keeps a match linear in the length of the text. */
struct attempt {
    struct match *found;
    const char *text;
    size_t steps, most_steps; /* the limit is worked out only once the spare steps are used */
};

static bool has_steps_left(struct attempt *attempt)
{
    if (++attempt->steps <= SPARE_STEPS)
        return true;
    if (!attempt->most_steps)
        attempt->most_steps = SPARE_STEPS + STEPS_A_BYTE * strlen(attempt->text);
    return attempt->steps <= attempt->most_steps;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static const char *decimal(const char *at, bool grouped, uint64_t *number)
{
    for (*number = 0; is_digit(*at); at++) {
        *number = *number * 10 + (uint64_t)(*at - '0');
        *number = *number < MATCH_LARGEST ? *number : MATCH_LARGEST;
        if (grouped && (at[1] == ',' || at[1] == '.') && is_digit(at[2]) && is_digit(at[3]) &&
            is_digit(at[4]))
            at++;
    }
    return at;
}

/* The kernel log writes 0x7f13_e4e00000. */
static const char *hexadecimal(const char *at, uint64_t *number)
{
    if (at[0] == '0' && at[1] == 'x' && !isxdigit((unsigned char)at[2]))
        return at;
    at += at[0] == '0' && at[1] == 'x' ? 2 : 0;
    for (*number = 0; isxdigit((unsigned char)*at); at += at[1] == '_' ? 2 : 1)
        *number = *number << 4 | (uint64_t)(is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
    return at;
}

/* A date or time is at least five digits and separators. A plain number is none. */
static const char *date_or_time(const char *at)
{
    const char *end = is_digit(*at) ? at + strspn(at, "0123456789-/:.,+TZ") : at;
    return end - at >= 5 && at + strspn(at, "0123456789") < end - 1 ? end : at;
}

static const char *skip_word(const char *at, const char *others)
{
    while (isalnum((unsigned char)*at) || (*at && strchr(others, *at)))
        at++;
    return at;
}

/* The end of the field that a conversion reads at `at`, which is `at` when there is none. */
static const char *field(char conversion, const char *at, uint64_t *number)
{
    switch (conversion) {
    case 'u':
    case 'n':
    case 'd':
        return decimal(at, conversion == 'n', number);
    case 'x':
        return hexadecimal(at, number);
    case 'w':
        return skip_word(at, "_");
    case 'h':
        return skip_word(at, "_-.");
    case 't':
        return date_or_time(at);
    case 'c':
        return at + (isalpha((unsigned char)*at) != 0);
    case '_':
        return at + (*at == ' ');
    default:
        return at + (*at == conversion);
    }
}

static bool match_here(struct attempt *attempt, const char *at, const char *pattern, int numbers, int texts);

static bool match_shortest(struct attempt *attempt, const char *start, const char *pattern, int numbers,
                           int texts)
{
    char conversion = *pattern++;
    for (const char *at = start; has_steps_left(attempt); at++) {
        bool captures = conversion != '*';
        if ((at > start || !captures) && match_here(attempt, at, pattern, numbers, texts + captures)) {
            if (captures)
                attempt->found->texts[texts] = (struct slice){start, (size_t)(at - start)};
            return true;
        }
        if (!*at || (conversion == 'p' && *at == ' '))
            break;
    }
    return false;
}

static bool match_here(struct attempt *attempt, const char *at, const char *pattern, int numbers, int texts)
{
    for (; *pattern; pattern++) {
        const char *end = at;
        uint64_t number = 0;
        if (*pattern == '%' && (pattern[1] == 's' || pattern[1] == 'p' || pattern[1] == '*'))
            return match_shortest(attempt, at, pattern + 1, numbers, texts);
        if (*pattern == '%') {
            end = field(*++pattern, at, &number);
            if (end == at && (*pattern != '_' || *at))
                return false;
            if (*pattern == 'w')
                attempt->found->texts[texts++] = (struct slice){at, (size_t)(end - at)};
            else if (*pattern == 'u' || *pattern == 'n' || *pattern == 'x')
                attempt->found->numbers[numbers++] = number;
        } else if (*pattern == ' ' || *pattern == '~') {
            while (*end == ' ')
                end++;
            if (end == at && *pattern == ' ')
                return false;
        } else if (*pattern == '$' && !pattern[1] ? *at != 0 : *end++ != *pattern) {
            return false;
        }
        attempt->steps += (size_t)(end - at);
        at = end;
    }
    attempt->found->end = at;
    return true;
}

bool match(const char *text, const char *pattern, struct match *found)
{
    struct attempt attempt = {found, text, 0, 0};
    found->start = text;
    if (*pattern == '^')
        return match_here(&attempt, text, pattern + 1, 0, 0);
    bool literal = *pattern != '%' && *pattern != '~';
    for (const char *at = text; (!literal || (at = strchr(at, *pattern))) && *at && has_steps_left(&attempt);
         at++) {
        found->start = at;
        if (match_here(&attempt, at, pattern, 0, 0))
            return true;
    }
    return false;
}

bool match_any(const char *text, const char *const *patterns, struct match *found)
{
    for (; *patterns; patterns++) {
        *found = (struct match){0};
        if (match(text, *patterns, found))
            return true;
    }
    return false;
}

bool match_is(struct slice slice, const char *text)
{
    return strlen(text) == slice.length && memcmp(slice.start, text, slice.length) == 0;
}
