/* What `cufence doctor` learned about this machine. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "tools/text/arena.h"

enum check_state {
    CHECK_OK,
    CHECK_SKIPPED,
    CHECK_NOTE, /* cufence works, with less */
    CHECK_PROBLEM
};

struct check {
    const char *name;
    enum check_state state;
    const char *detail, *remedy; /* a note or a problem has a remedy */
};
typedef LIST(struct check) check_list;

struct checkup_device {
    json_t *facts; /* index, model, arch, memory, peers; part of the survey */
    check_list checks;
};

struct checkup {
    struct arena arena;
    double seconds; /* the time limit of each probe */
    const char *library;
    json_t *survey; /* the output of the survey probe */
    bool simulated;
    check_list setup, sources;
    LIST(struct checkup_device) devices;
    int guarded_device; /* the first that is healthy and has guard pages, or -1 */
};

/* Runs every check. `seconds` must be set. */
void checkup_run(struct checkup *checkup);
size_t checkup_count(const struct checkup *checkup, enum check_state state);
void checkup_release(struct checkup *checkup);

void checkup_add(struct checkup *checkup, check_list *list, struct check check);
