/* Grouping damaged zones into spans that one write would explain. A long overrun in a slab tramples the zones
 * of many neighbours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/redzones.h"

enum zone_side {
    ZONE_BEFORE,
    ZONE_AFTER,
    ZONE_BODY
};

struct damaged_zone {
    struct redzone_damage damage;
    enum zone_side side;
    uint64_t slab; /* 0 if its buffer is alone in its mapping */
};

/* Whether the damage goes as far as that edge of its zone. */
bool spans_reach_start(const struct damaged_zone *zone);
bool spans_reach_end(const struct damaged_zone *zone);

void spans_sort(struct damaged_zone *zones, size_t count);
/* Of sorted zones, how many from the first on one write would explain. */
size_t spans_length(const struct damaged_zone *zones, size_t count);
