#include "interpose/shared/options/nearest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    LONG_WORD = 7,
    LONGEST = 64
};

static int folded(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Two letters that have changed places count as one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST), rows[3][LONGEST + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *last = rows[(i + 2) % 3], *before_last = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = smaller(last[j - 1] + (folded(a[i - 1]) != folded(b[j - 1])),
                             smaller(last[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
                folded(a[i - 2]) == folded(b[j - 1]))
                row[j] = smaller(row[j], before_last[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

bool nearest_is_slip(const char *wrong, const char *right)
{
    return edit_distance(wrong, right) <= (strlen(right) < LONG_WORD ? 1U : 2U);
}

const char *nearest_word(const char *wrong, const char *const *words, size_t count)
{
    size_t best = 0, least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance =
            *wrong && strncasecmp(words[i], wrong, strlen(wrong)) == 0 ? 0 : edit_distance(wrong, words[i]);
        if (distance < least) {
            least = distance;
            best = i;
        }
    }
    return words[best];
}
