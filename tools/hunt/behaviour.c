#include "tools/hunt/behaviour.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tools/readers/mapping.h"

enum {
    NULL_PAGES = 1 << 20,
    LONGEST_QUOTE = 100,
    LONGEST_NUMBER = 40
};

#define ROUNDING 0.01

/* A run's standard output, read word by word. */
struct words {
    struct span file, word;
    size_t at;
};

static struct words open_words(struct hunt *hunt, const struct run *run)
{
    struct words words = {0};
    mapping_open_path(runs_output(hunt, run, "stdout"), false, &words.file);
    return words;
}

static bool parts_words(unsigned char byte)
{
    return isspace(byte) || strchr(",;:=()[]{}\"'|", byte);
}

/* The word is empty at the end. */
static bool next_word(struct words *words)
{
    while (words->at < words->file.size && parts_words(words->file.bytes[words->at]))
        words->at++;
    size_t start = words->at;
    while (words->at < words->file.size && !parts_words(words->file.bytes[words->at]))
        words->at++;
    words->word = span_part(words->file, start, words->at - start);
    return words->word.size != 0;
}

static bool is_equal(struct span one, struct span other)
{
    return one.size == other.size && (!one.size || memcmp(one.bytes, other.bytes, one.size) == 0);
}

/* A NaN unless the word is a number with a decimal point. */
static double fraction_in(struct span word)
{
    char text[LONGEST_NUMBER + 1] = {0}, *end;
    if (!word.size || word.size > LONGEST_NUMBER || !memchr(word.bytes, '.', word.size))
        return NAN;
    double number = strtod(memcpy(text, word.bytes, word.size), &end);
    return *end ? NAN : number;
}

/* Atomics and autotuners change the last digits of a result from run to run. */
static bool is_alike(struct span one, struct span other)
{
    return is_equal(one, other) ||
           fabs(fraction_in(one) - fraction_in(other)) <= ROUNDING * fabs(fraction_in(one));
}

static bool is_nan(struct span word)
{
    word = span_from(word, span_starts_with(word, "-"));
    return word.size == 3 && (strncasecmp((const char *)word.bytes, "nan", 3) == 0 ||
                              strncasecmp((const char *)word.bytes, "inf", 3) == 0);
}

static const char *line_of(struct hunt *hunt, const struct words *words)
{
    if (!words->word.size)
        return "";
    const char *file = (const char *)words->file.bytes, *word = (const char *)words->word.bytes,
               *start = word, *end = word;
    while (start > file && start[-1] != '\n' && word - start < LONGEST_QUOTE / 2)
        start--;
    while (end < file + words->file.size && *end != '\n' && end - start < LONGEST_QUOTE)
        end++;
    return arena_copy_n(&hunt->report.arena, start, (size_t)(end - start));
}

struct tally {
    size_t words, nans;
    const char *first_nan; /* its line */
};

static struct tally tally_of(struct hunt *hunt, const struct run *run)
{
    struct tally tally = {0};
    struct words words = open_words(hunt, run);
    for (; next_word(&words); tally.words++)
        if (is_nan(words.word) && !tally.nans++)
            tally.first_nan = line_of(hunt, &words);
    mapping_close(words.file);
    return tally;
}

/* An uninitialised pointer faults with any fill, but is null only with zeros. */
static bool is_null(const struct run *run)
{
    const struct finding *finding = runs_finding(run);
    return finding && finding->address.known && (uint64_t)finding->address.value < NULL_PAGES;
}

bool behaviour_is_at_an_edge(const struct finding *finding)
{
    return finding->kind == KIND_OUT_OF_BOUNDS && finding->distance.known &&
           !finding_find_detail(finding, "used_as") && llabs(finding->distance.value) < FAULT_PAGE;
}

enum finding_kind behaviour_kind_of(const struct finding *finding)
{
    return finding->kind == KIND_OUT_OF_BOUNDS && !behaviour_is_at_an_edge(finding) ? KIND_ILLEGAL_ADDRESS
                                                                                    : finding->kind;
}

bool behaviour_ends_alike(struct hunt *hunt, const struct run *one, const struct run *other)
{
    const struct finding *first = runs_finding(one), *second = runs_finding(other);
    if (first && second) /* which kernel is named may depend on timing */
        return behaviour_kind_of(first) == behaviour_kind_of(second) && is_null(one) == is_null(other);
    return strcmp(runs_outcome(hunt, one), runs_outcome(hunt, other)) == 0;
}

bool behaviour_repeats(struct hunt *hunt, const struct reference *reference)
{
    const struct run *const *zeros = reference->zeros;
    for (size_t i = 1; i < reference->zero_count; i++)
        if (!behaviour_ends_alike(hunt, zeros[0], zeros[i]) ||
            tally_of(hunt, zeros[0]).words != tally_of(hunt, zeros[i]).words)
            return false;
    return true;
}

/* All outputs are read in step: those with zeros, those with NaNs, and last this run's. */
static struct change first_changed_word(struct hunt *hunt, const struct reference *reference,
                                        const struct run *run)
{
    struct words all[2 * BEHAVIOUR_MOST_RUNS + 1] = {0};
    size_t zeros = reference->zero_count, count = zeros + reference->nan_count + 1;
    for (size_t i = 0; i < count; i++)
        all[i] = open_words(hunt, i < zeros       ? reference->zeros[i]
                                  : i < count - 1 ? reference->nans[i - zeros]
                                                  : run);
    const struct words *now = &all[count - 1];
    struct change change = {CHANGE_NONE, NULL, NULL};
    for (bool more = true; more && !change.kind;) {
        bool is_evidence = true;
        more = next_word(all);
        for (size_t i = 1; i < count; i++) {
            next_word(&all[i]);
            is_evidence &= i < zeros ? is_equal(all->word, all[i].word) : !is_alike(all->word, all[i].word);
        }
        if (is_evidence)
            change = (struct change){is_nan(now->word) ? CHANGE_TO_NAN : CHANGE_OF_WORD, line_of(hunt, all),
                                     line_of(hunt, now)};
    }
    for (size_t i = 0; i < count; i++)
        mapping_close(all[i].file);
    return change;
}

struct change behaviour_change(struct hunt *hunt, const struct reference *reference, const struct run *run)
{
    if (!behaviour_ends_alike(hunt, reference->zeros[0], run))
        return (struct change){CHANGE_OF_ENDING, runs_outcome(hunt, reference->zeros[0]),
                               runs_outcome(hunt, run)};
    if (runs_finding(run)) /* how much it prints before a fault is a matter of timing */
        return (struct change){CHANGE_NONE, NULL, NULL};
    struct change change =
        behaviour_repeats(hunt, reference) ? first_changed_word(hunt, reference, run) : (struct change){0};
    struct tally now = tally_of(hunt, run);
    bool is_new = now.nans != 0;
    for (size_t i = 0; is_new && i < reference->zero_count; i++)
        is_new = !tally_of(hunt, reference->zeros[i]).nans;
    return is_new && change.kind != CHANGE_TO_NAN ? (struct change){CHANGE_TO_NAN, NULL, now.first_nan}
                                                  : change;
}
