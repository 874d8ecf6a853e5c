/* Keeps the few lines that came closest to being a GPU's failure, for a report that has found none. */
#include <stdio.h>
#include <string.h>

#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/formats/words.h"

static bool differ_only_in_numbers(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || !*left)
            return *left == *right;
    }
}

/* The line's own repeat, or else the least close. A job fails at its end, so of equals the earliest goes. */
static struct close_line *entry_to_replace(struct close_line *kept, const char *text)
{
    struct close_line *least = kept;
    for (struct close_line *entry = kept; entry < kept + LOG_EVENTS_CLOSEST; entry++) {
        if (differ_only_in_numbers(entry->text, text))
            return entry;
        if (entry->closeness < least->closeness ||
            (entry->closeness == least->closeness && entry->position < least->position))
            least = entry;
    }
    return least;
}

static bool read_line(struct scan *scan)
{
    const char *text = scan->text;
    if (!scan->alarming)
        return false;
    bool mild = scan->warning || text_contains_any(text, ANY_OF("Warning", "WARN", " INFO "));
    int closeness = scan->of_gpu ? (mild ? 1 : 3) : (mild ? 0 : 2);
    if (!closeness || words_are_code(text, scan->keyword) || words_are_hypothetical(text, scan->keyword))
        return false;
    struct arena arena = {0};
    struct citation quote = scan_citation(scan, &arena, "context");
    struct close_line *entry = entry_to_replace(scan->events.closest, quote.text);
    if (closeness >= entry->closeness) {
        *entry = (struct close_line){closeness, scan->lines_seen, quote.file, quote.line, ""};
        snprintf(entry->text, sizeof entry->text, "%s", quote.text);
    }
    arena_release(&arena);
    return false;
}

const struct format closest_format = {NO_KEYWORDS, read_line, true};
