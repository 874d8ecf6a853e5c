/* The CUFENCE_SIM_* variables, read at the first call. docs/simulator.md describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    DEVICE_LIMIT = 16
};

enum record_setting {
    RECORD_ON,
    RECORD_OFF,
    RECORD_REFUSED
};

struct settings {
    int devices, architecture, driver_version;
    uint32_t peers[DEVICE_LIMIT]; /* a bit for each physical device that this one can reach */
    uint64_t memory, seed, delay_microseconds;
    bool pageable, fatbins, teardown;
    enum record_setting record;
    const char *fail, *absent, *visible, *log;
};

extern struct settings settings;

void settings_read(void);
/* A mistyped variable ends the process with status 2, so that no test passes by accident. */
_Noreturn void settings_reject(const char *name, const char *value, const char *expected);
/* The next number below `limit` in the seeded sequence that `state` follows. It starts at 0. */
uint64_t settings_random(uint64_t *state, uint64_t limit);
