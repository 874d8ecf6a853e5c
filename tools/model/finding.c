#include "tools/model/finding.h"

#include <string.h>

static const struct {
    const char *name, *title;
    int rank;
} kinds[] = {
#define X(enumerator, name, title, rank) {name, title, rank},
    FINDING_KINDS(X)
#undef X
};

struct finding *finding_add(struct report *report, enum finding_kind kind, enum certainty certainty)
{
    struct finding *finding = arena_alloc(&report->arena, sizeof *finding);
    finding->kind = kind;
    finding->certainty = certainty;
    finding->count = 1;
    *LIST_ADD(&report->arena, &report->findings) = finding;
    return finding;
}

void finding_add_line(struct report *report, text_list *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *line = arena_vprintf(&report->arena, format, args);
    va_end(args);
    *LIST_ADD(&report->arena, list) = line;
}

void finding_detail(struct report *report, struct finding *finding, struct detail detail)
{
    *LIST_ADD(&report->arena, &finding->details) = detail;
}

const struct detail *finding_find_detail(const struct finding *finding, const char *key)
{
    LIST_EACH (detail, &finding->details)
        if (strcmp(detail->key, key) == 0)
            return detail;
    return NULL;
}

bool finding_has_detail(const struct finding *finding, const char *key, const char *text)
{
    const struct detail *detail = finding_find_detail(finding, key);
    return detail && detail->text && strcmp(detail->text, text) == 0;
}

bool finding_any_error(const struct report *report)
{
    LIST_EACH (finding, &report->findings)
        if ((*finding)->severity == SEVERITY_ERROR)
            return true;
    return false;
}

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

const char *finding_kind_title(enum finding_kind kind)
{
    return kinds[kind].title;
}

int finding_kind_rank(enum finding_kind kind)
{
    return kinds[kind].rank;
}

const char *finding_access_name(enum access access)
{
    static const char *const names[] = {NULL, "read", "write", "atomic"};
    return names[access];
}

const char *finding_certainty_name(enum certainty certainty)
{
    static const char *const names[] = {"suspected", "observed", "confirmed"};
    return names[certainty];
}
