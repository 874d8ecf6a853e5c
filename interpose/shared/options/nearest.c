#include "interpose/shared/options/nearest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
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

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST), row[LONGEST + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (folded(a[i - 1]) != folded(b[j - 1]));
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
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
