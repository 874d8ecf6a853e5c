#include "tools/readers/logs/input/prefix.h"

#include <ctype.h>
#include <string.h>

#include "tools/readers/logs/match.h"
#include "tools/text/text.h"

enum {
    MOST_PREFIXES = 12,
    LONGEST_PREFIX = 320
};

/* What a prefix's pattern captures. */
enum meaning {
    NOTHING,
    RANK,       /* the first number */
    TAG,        /* the first text may name a rank and a process */
    HOST,       /* the first text, which must look like a host's name */
    CONTAINER,  /* the first text */
    LEVEL,      /* the first text, which must be a level */
    GLOG_LEVEL, /* the first text: a level's letter and a date */
};

static const struct {
    const char *pattern;
    enum meaning meaning;
} prefixes[] = {
    {"^[rank~%u]:", RANK},
    {"^[default%u]:", RANK},
    {"^[%d,%u]<std%w>:", RANK}, /* mpirun --tag-output */
    {"^[%u]<std%w>:", RANK},
    {"^~%u:%_", RANK},           /* srun --label */
    {"^[%u]%_", RANK},           /* Intel MPI */
    {"^(%s)%_", TAG},            /* Ray, vLLM */
    {"^%t std%w %c%_", NOTHING}, /* Kubernetes' files */
    {"^[pod/%p]%_", CONTAINER},  /* kubectl --prefix */
    {"^%t%_", NOTHING},          /* a date or a time */
    {"^[~%t]", NOTHING},         /* also dmesg */
    {"^[%t %s]%_", TAG},         /* SGLang */
    {"^[%t %t%*]", NOTHING},
    {"^[%c%c%c %c%c%c %d %t %d]%_", NOTHING}, /* dmesg -T */
    {"^%c%c%c %d %t %h %h[%d]:%_", NOTHING},  /* syslog */
    {"^%c%c%c %d %t %h kernel:%_", NOTHING},
    {"^%c%c%c %d %t%_", NOTHING}, /* ts */
    {"^%w %t %t [%*]%_", LEVEL},  /* vLLM */
    {"^%w %t %t %h:%d]%_", LEVEL},
    {"^%w %t %d %p:%d]%_", GLOG_LEVEL},
    {"^[%w %t %p:%d]%_", GLOG_LEVEL}, /* PyTorch's C++ */
    {"^[%w %p:%d]%_", GLOG_LEVEL},
    {"^%w %p:%d]%_", GLOG_LEVEL}, /* TensorFlow, XLA */
    {"^[%w]%_", LEVEL},
    {"^%w:%_", LEVEL},
    {"^%w -%_", LEVEL},
    {"^- %w -%_", LEVEL},
    {"^%w%_", LEVEL},
    {"^%p |%_", CONTAINER},       /* docker compose */
    {"^%p:%_", HOST},             /* pdsh */
    {"^>%_", NOTHING},            /* a Markdown quote */
    {"^E%_%_%_", NOTHING},        /* pytest */
    {"^%*%%|%*|%*[%*]", NOTHING}, /* tqdm */
};

static bool is_host(struct slice name, bool needs_digit)
{
    bool digit = false;
    for (size_t i = 0; i < name.length; i++) {
        unsigned char letter = (unsigned char)name.start[i];
        if (!islower(letter) && !isdigit(letter) && !strchr(needs_digit ? "-." : "-._/", letter))
            return false;
        digit |= isdigit(letter) != 0;
    }
    bool is_source = memmem(name.start, name.length, ".py", 3) || memmem(name.start, name.length, ".cu", 3);
    return (digit || !needs_digit) && !is_source && isalnum((unsigned char)*name.start);
}

static bool read_level(struct slice word, bool as_letter, struct origin *origin)
{
    static const char *const levels[] = {"DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL"};
    bool known = as_letter && strchr("IWEF", *word.start) &&
                 (word.length == 1 || isdigit((unsigned char)word.start[1]));
    for (size_t i = 0; !as_letter && i < sizeof levels / sizeof *levels; i++)
        known |= match_is(word, levels[i]);
    if (known) {
        origin->warning = strchr("DIW", *word.start) != NULL;
        origin->error = !origin->warning;
    }
    return known;
}

static bool read_tag(struct slice slice, struct origin *origin)
{
    char tag[LONGEST_PREFIX + 1];
    struct match found;
    snprintf(tag, sizeof tag, "%.*s", (int)slice.length, slice.start);
    bool has_pid = match(tag, "pid=%u", &found);
    if (has_pid)
        origin->pid = KNOWN(found.numbers[0]);
    bool has_rank = match(tag, "rank=%u", &found) || match(tag, "TP%u", &found);
    if (has_rank)
        origin->rank = KNOWN(found.numbers[0]);
    return has_pid || has_rank;
}

static bool accept(enum meaning meaning, const struct match *found, struct origin *origin)
{
    struct slice text = found->texts[0];
    switch (meaning) {
    case RANK:
        origin->rank = KNOWN(found->numbers[0]);
        return true;
    case TAG:
        return read_tag(text, origin);
    case HOST:
    case CONTAINER:
        return is_host(text, meaning == HOST) &&
               snprintf(origin->host, sizeof origin->host, "%.*s", (int)text.length, text.start) > 0;
    case LEVEL:
    case GLOG_LEVEL:
        return read_level(text, meaning == GLOG_LEVEL, origin);
    default:
        return true;
    }
}

static size_t prefix_length(const char *head, struct origin *origin)
{
    struct match found;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (match(head, prefixes[i].pattern, &found) && accept(prefixes[i].meaning, &found, origin))
            return (size_t)(found.end - head) + (found.end[-1] != ' ' && *found.end == ' ');
    return 0;
}

const char *prefix_strip(const char *line, struct origin *origin)
{
    char head[LONGEST_PREFIX + 1];
    size_t stripped = 0, length = strnlen(line, LONGEST_PREFIX);
    *(char *)mempcpy(head, line, length) = 0;
    for (int i = 0; i < MOST_PREFIXES && (length = prefix_length(head + stripped, origin)); i++)
        stripped += length;
    return line + stripped;
}

void prefix_from_json(const char *record, struct origin *origin)
{
    struct match found;
    if (match(record, "\"rank\":~%u", &found) || match(record, "\"rank\":~\"%u\"", &found))
        origin->rank = KNOWN(found.numbers[0]);
    if (match(record, "\"pid\":~%u", &found))
        origin->pid = KNOWN(found.numbers[0]);
}

/* In a name such as lora-rank16.log, the rank is that of a matrix and not of a process. */
struct maybe prefix_rank_of_file(const char *path)
{
    static const char *const patterns[] = {"rank%u", "rank_%u", "rank-%u", "workerlog.%u"};
    struct match found;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (match(text_file_name(path), patterns[i], &found) && !strcasestr(text_file_name(path), "lora"))
            return KNOWN(found.numbers[0]);
    return (struct maybe){0};
}
