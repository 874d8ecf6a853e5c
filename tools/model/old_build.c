#include "tools/model/old_build.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    int capability;
    const char *toolkit;
} architectures[] = {{60, "8.0"},   {61, "8.0"},   {70, "9.0"},   {75, "10.0"}, {80, "11.0"},
                     {86, "11.1"},  {87, "11.4"},  {89, "11.8"},  {90, "11.8"}, {100, "12.8"},
                     {103, "12.9"}, {110, "13.0"}, {120, "12.8"}, {121, "12.9"}};

/* A '#' stands for a digit, and the first row that fits counts. `toolkit` is given for a model that came well
 * after its architecture: no driver before 535, which came with CUDA 12.2, lists those three. */
static const struct model {
    const char *name;
    int capability;
    const char *toolkit;
} models[] = {
    {"P100", 60, NULL},       {"P40", 61, NULL},      {"GTX 10#0", 61, NULL},  {"V100", 70, NULL},
    {"V100S", 70, NULL},      {"Tesla T4", 75, NULL}, {"RTX 2050", 86, NULL},  {"RTX 20#0", 75, NULL},
    {"GTX 16#0", 75, NULL},   {"A100", 80, NULL},     {"A800", 80, NULL},      {"A30", 80, NULL},
    {"A10", 86, NULL},        {"A10G", 86, NULL},     {"A40", 86, NULL},       {"RTX A##00", 86, NULL},
    {"RTX 3050 A", 89, NULL}, {"RTX 30#0", 86, NULL}, {"NVIDIA L4", 89, NULL}, {"L20", 89, NULL},
    {"L40", 89, NULL},        {"L40S", 89, NULL},     {"RTX 40#0", 89, NULL},  {"RTX ###0 Ada", 89, NULL},
    {"H100", 90, NULL},       {"H800", 90, NULL},     {"H20", 90, "12.2"},     {"H200", 90, "12.2"},
    {"GH200", 90, "12.2"},    {"B100", 100, NULL},    {"B200", 100, NULL},     {"GB200", 100, NULL},
    {"B300", 103, NULL},      {"GB300", 103, NULL},   {"RTX 50#0", 120, NULL}, {"RTX PRO ##00", 120, NULL},
    {"GB10", 121, NULL},
};

static size_t spelled_at(const char *name, const char *at)
{
    size_t i = 0;
    for (; name[i]; i++)
        if (name[i] == '#' ? !isdigit((unsigned char)at[i]) : name[i] != at[i])
            return 0;
    return isalnum((unsigned char)at[i]) ? 0 : i;
}

static const struct model *find(const char *text, const char **where)
{
    for (const char *at = text; at && *at; at++) {
        if (!isupper((unsigned char)*at) || (at > text && isalnum((unsigned char)at[-1])))
            continue;
        for (size_t i = 0; i < sizeof models / sizeof *models; i++)
            if (spelled_at(models[i].name, at)) {
                *where = at;
                return &models[i];
            }
    }
    return NULL;
}

const char *old_build_model_in(struct arena *arena, const char *text)
{
    const char *at;
    const struct model *model = find(text, &at);
    return model ? arena_copy_n(arena, at, strlen(model->name)) : NULL;
}

const char *old_build_first_toolkit(int capability)
{
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
        if (architectures[i].capability == capability)
            return architectures[i].toolkit;
    return NULL;
}

static bool is_before(const char *toolkit, const char *other)
{
    return other && strverscmp(toolkit, other) < 0;
}

const char *old_build_sentence(struct arena *arena, const char *toolkit, const char *model, int capability)
{
    if (!toolkit || !isdigit((unsigned char)*toolkit) || !strchr(toolkit, '.'))
        return NULL;
    const char *at;
    const struct model *row = find(model, &at);
    if (!capability && row)
        capability = row->capability;
    const char *first = old_build_first_toolkit(capability);
    if (is_before(toolkit, first))
        return arena_printf(
            arena,
            "Suspected: an old build. CUDA %s cannot compile for %s (sm_%d), which needs CUDA %s "
            "or later, so its code runs there only as an older architecture's or from PTX.",
            toolkit, model ? model : "this GPU", capability, first);
    if (row && is_before(toolkit, row->toolkit))
        return arena_printf(
            arena,
            "Suspected: an old build. CUDA %s and its libraries came out before the %s (sm_%d); "
            "use a build for CUDA %s or later.",
            toolkit, model, capability, row->toolkit);
    return NULL;
}
