#include "interpose/shared/options/options.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interpose/shared/options/nearest.h"

enum {
    MOST_WORDS = 4,
    LARGEST_ALIGNMENT = 2 << 20
};
static const char PREFIX[] = "CUFENCE_";

struct words {
    char text[64];
    const char *items[MOST_WORDS];
    size_t count;
};

static void split(const struct option_row *row, struct words *words)
{
    snprintf(words->text, sizeof words->text, "%s", row->values);
    words->count = 0;
    for (char *rest = words->text; rest && words->count < MOST_WORDS;)
        words->items[words->count++] = strsep(&rest, "|,");
}

static int word_index(const struct option_row *row, const char *text, size_t length)
{
    struct words words;
    split(row, &words);
    for (size_t i = 0; i < words.count; i++)
        if (strlen(words.items[i]) == length && strncasecmp(words.items[i], text, length) == 0)
            return (int)i;
    return -1;
}

/* Digits with an optional point, whatever the job's locale. Returns what follows, or NULL. */
static const char *decimal(const char *text, double *number)
{
    double scale = 1;
    *number = 0;
    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    for (; isdigit((unsigned char)*text); text++)
        *number = *number * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++)
            *number += (*text - '0') * (scale /= 10);
    return text;
}

static bool whole_number(const char *text, double most, uint64_t *number)
{
    double value;
    const char *rest = decimal(text, &value);
    if (!rest || *rest || strchr(text, '.') || value > most)
        return false;
    *number = (uint64_t)value;
    return true;
}

bool options_parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    double value;
    const char *rest = decimal(text, &value);
    if (!rest)
        return false;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        value *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest += strcasecmp(rest + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*rest && strcasecmp(rest, "B") != 0) || value > 0x1p50)
        return false;
    *bytes = (uint64_t)value;
    return true;
}

static bool parse_choice(const struct option_row *row, const char *text, void *field)
{
    int index = word_index(row, text, strlen(text));
    if (index >= 0)
        *(option_choice *)field = (option_choice)index;
    return index >= 0;
}

static bool parse_set(const struct option_row *row, const char *text, void *field)
{
    option_set set = 0;
    for (bool more = strcmp(text, "none") != 0; more;) {
        size_t length = strcspn(text, ",");
        int index = word_index(row, text, length);
        if (index < 0)
            return false;
        set |= 1U << index;
        more = text[length] == ',';
        text += length + more;
    }
    *(option_set *)field = set;
    return true;
}

static bool parse_alignment(const struct option_row *row, const char *text, void *field)
{
    uint64_t bytes = 0;
    if (word_index(row, text, strlen(text)) != 0 &&
        (!options_parse_size(text, &bytes) || !bytes || bytes > LARGEST_ALIGNMENT || (bytes & (bytes - 1))))
        return false;
    *(option_alignment *)field = bytes;
    return true;
}

static bool parse_share(const struct option_row *row, const char *text, void *field)
{
    option_share share = {.automatic = word_index(row, text, strlen(text)) == 0};
    const char *rest = decimal(text, &share.percent);
    if (!share.automatic && (!rest || strcmp(rest, "%") != 0)) {
        share.percent = 0;
        if (!options_parse_size(text, &share.bytes))
            return false;
    }
    if (share.percent <= 100)
        *(option_share *)field = share;
    return share.percent <= 100;
}

static bool parse_range(const struct option_row *row, const char *text, void *field)
{
    double first = 0;
    uint64_t last = UINT32_MAX;
    if (word_index(row, text, strlen(text)) != 0) {
        const char *rest = decimal(text, &first);
        if (!rest || *rest != '-' || strchr(text, '.') || !whole_number(rest + 1, UINT32_MAX, &last) ||
            first > (double)last)
            return false;
    }
    *(option_range *)field = (option_range){(uint32_t)first, (uint32_t)last};
    return true;
}

static bool parse_seconds(const struct option_row *row, const char *text, void *field)
{
    double seconds = 0;
    if (word_index(row, text, strlen(text)) != 0) {
        const char *rest = decimal(text, &seconds);
        if (!rest || (*rest && strcmp(rest, "s") != 0) || seconds <= 0 || seconds > 1e9)
            return false;
    }
    *(option_seconds *)field = seconds;
    return true;
}

static bool parse_status(const struct option_row *row, const char *text, void *field)
{
    uint64_t status;
    (void)row;
    if (!whole_number(text, 255, &status))
        return false;
    *(option_status *)field = (option_status)status;
    return true;
}

static bool parse_path(const struct option_row *row, const char *text, void *field)
{
    if (strlen(text) >= sizeof(option_path) || (!*text && *row->initial))
        return false;
    memcpy(field, text, strlen(text) + 1);
    return true;
}

const struct option_row option_rows[] = {
#define X(name, initial, values, parser, help) \
    {#name, initial, values, help, parse_##parser, offsetof(struct options, name)},
    OPTIONS(X)
#undef X
};
enum {
    ROW_COUNT = sizeof option_rows / sizeof *option_rows
};
const size_t option_row_count = ROW_COUNT;

void options_variable(const struct option_row *row, char *name, size_t size)
{
    snprintf(name, size, "%s%s", PREFIX, row->name);
    for (; *name; name++)
        if (*name >= 'a' && *name <= 'z')
            *name += 'A' - 'a';
}

const struct option_row *options_find(const char *spelling, struct option_error *error)
{
    bool is_flag = *spelling == '-';
    char spellings[ROW_COUNT][32];
    const char *known[ROW_COUNT];
    for (size_t i = 0; i < ROW_COUNT; i++) {
        if (is_flag)
            snprintf(spellings[i], sizeof spellings[i], "--%s", option_rows[i].name);
        else
            options_variable(&option_rows[i], spellings[i], sizeof spellings[i]);
        if (strcmp(spellings[i], spelling) == 0)
            return &option_rows[i];
        known[i] = spellings[i];
    }
    snprintf(error->text, sizeof error->text, "unknown option %.100s; did you mean %s?", spelling,
             nearest_word(spelling, known, ROW_COUNT));
    return NULL;
}

/* The right value nearest to a wrong one, or "" where nothing is near. */
static void suggest(const struct option_row *row, const char *text, char *value, size_t size)
{
    struct words words;
    uint64_t number, power = 1;
    split(row, &words);
    *value = '\0';
    if (row->parse == parse_alignment && whole_number(text, 0x1p50, &number)) {
        while (power < LARGEST_ALIGNMENT && power + power / 2 < number)
            power *= 2;
        snprintf(value, size, "%llu", (unsigned long long)power);
    } else if (row->parse == parse_choice || row->parse == parse_set) {
        bool yes = strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0;
        bool no = strcmp(text, "0") == 0 || strcasecmp(text, "false") == 0 || strcasecmp(text, "no") == 0;
        const char *last = strrchr(text, ',');
        snprintf(value, size, "%s",
                 nearest_word(yes    ? "on"
                              : no   ? "off"
                              : last ? last + 1
                                     : text,
                              words.items, words.count));
    } else if (isalpha((unsigned char)*text) && islower((unsigned char)*words.items[0])) {
        snprintf(value, size, "%s", words.items[0]);
    }
}

bool options_set(struct options *options, const struct option_row *row, const char *spelling,
                 const char *text, struct option_error *error)
{
    char near[64];
    if (row->parse(row, text, (char *)options + row->offset))
        return true;
    suggest(row, text, near, sizeof near);
    snprintf(error->text, sizeof error->text, "%s cannot be \"%.100s\": it takes %s%s%s%s", spelling, text,
             row->values, *near ? "; did you mean " : "", near, *near ? "?" : "");
    return false;
}

/* The simulated driver and the test suites have variables of their own. */
static bool is_option_variable(const char *name)
{
    size_t length = strlen(PREFIX);
    return strncmp(name, PREFIX, length) == 0 && strcmp(name, OPTIONS_RUN_VARIABLE) != 0 &&
           strncmp(name + length, "SIM_", 4) != 0 && strncmp(name + length, "TEST_", 5) != 0;
}

static bool resembles_option(const char *variable)
{
    for (const struct option_row *row = option_rows; row < option_rows + ROW_COUNT; row++)
        if (nearest_is_slip(variable + strlen(PREFIX), row->name))
            return true;
    return false;
}

bool options_load(struct options *options, void (*complain)(const char *message, bool harmless))
{
    struct option_error error;
    bool right = true;
    for (const struct option_row *row = option_rows; row < option_rows + ROW_COUNT; row++)
        options_set(options, row, row->name, row->initial, &error);
    for (char **entry = environ; entry && *entry; entry++) {
        char name[128];
        const char *equals = strchr(*entry, '=');
        if (!equals || !equals[1])
            continue;
        snprintf(name, sizeof name, "%.*s", (int)(equals - *entry), *entry);
        if (!is_option_variable(name))
            continue;
        const struct option_row *row = options_find(name, &error);
        if (row ? !options_set(options, row, name, equals + 1, &error) : resembles_option(name)) {
            complain(error.text, false);
            right = false;
        } else if (!row && !getenv(OPTIONS_RUN_VARIABLE)) { /* `cufence run` has said it for the whole job */
            snprintf(error.text, sizeof error.text, "%s is not an option", name);
            complain(error.text, true);
        }
    }
    return right;
}
