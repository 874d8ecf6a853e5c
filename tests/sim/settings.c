#include "tests/sim/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The builds that pose as older drivers set this. */
#ifndef DRIVER_VERSION
#define DRIVER_VERSION "13000"
#endif

struct settings settings;

void settings_reject(const char *name, const char *value, const char *expected)
{
    fprintf(stderr, "simulated driver: %s has \"%s\"; expected %s\n", name, value, expected);
    _exit(2);
}

static const char *read_text(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static uint64_t read_number(const char *name, const char *otherwise, uint64_t most)
{
    static const char units[] = "KMG";
    const char *text = read_text(name, otherwise);
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    int shift = unit ? 10 * (unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || end[unit != NULL] || value > most >> shift) {
        char expected[64];
        snprintf(expected, sizeof expected, "a number from 0 to %llu", (unsigned long long)most);
        settings_reject(name, text, expected);
    }
    return value << shift;
}

/* `choices` is written as "a|b|c"; the first is the default. */
static int read_choice(const char *name, const char *choices)
{
    const char *text = read_text(name, NULL), *at = choices;
    if (!text)
        return 0;
    for (int index = 0; *at; index++) {
        size_t length = strcspn(at, "|");
        if (strlen(text) == length && strncmp(text, at, length) == 0)
            return index;
        at += length + (at[length] == '|');
    }
    settings_reject(name, text, choices);
}

static void read_peers(const char *name)
{
    const char *text = read_text(name, "all");
    if (strcmp(text, "none") == 0)
        return;
    for (const char *at = strcmp(text, "all") == 0 ? "0-15" : text; *at;) {
        int first, last, used = 0;
        if (sscanf(at, "%2d-%2d%n", &first, &last, &used) != 2 || first < 0 || first > last ||
            last >= DEVICE_LIMIT)
            settings_reject(name, text, "all, none, or groups such as 0-3,4-7");
        for (int device = first; device <= last; device++)
            settings.peers[device] |= (2U << last) - (1U << first);
        at += used + (at[used] == ',');
    }
}

void settings_read(void)
{
    settings.devices = read_number("CUFENCE_SIM_DEVICES", "1", DEVICE_LIMIT);
    settings.architecture = read_number("CUFENCE_SIM_ARCH", "90", 999);
    settings.driver_version = read_number("CUFENCE_SIM_DRIVER_VERSION", DRIVER_VERSION, 99999);
    settings.memory = read_number("CUFENCE_SIM_MEMORY", "16G", 1ULL << 40);
    settings.seed = read_number("CUFENCE_SIM_SEED", "1", UINT64_MAX);
    settings.delay_microseconds = read_number("CUFENCE_SIM_DELAY_US", "300", UINT32_MAX);
    settings.pageable = read_choice("CUFENCE_SIM_PAGEABLE", "off|on");
    settings.fatbins = !read_choice("CUFENCE_SIM_FATBINS", "on|off");
    settings.teardown = read_choice("CUFENCE_SIM_TEARDOWN", "off|on");
    settings.record = read_choice("CUFENCE_SIM_FAULT_RECORD", "on|off|refused");
    settings.fail = read_text("CUFENCE_SIM_FAIL", "");
    settings.absent = read_text("CUFENCE_SIM_ABSENT", "");
    settings.visible = getenv("CUDA_VISIBLE_DEVICES");
    settings.log = read_text("CUDA_LOG_FILE", NULL);
    read_peers("CUFENCE_SIM_PEERS");
}

/* SplitMix64. */
uint64_t settings_random(uint64_t *state, uint64_t limit)
{
    uint64_t mixed = (*state += 0x9e3779b97f4a7c15ULL) + settings.seed * 0xd1342543de82ef95ULL;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ULL;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebULL;
    return (mixed ^ mixed >> 31) % limit;
}
